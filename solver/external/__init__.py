"""The SAT and CP-SAT back ends, each in a child process."""
