"""The cells of `Run.signals`, the array through which a run stops its kernels."""

STOP = 0  # not 0: return at once
POLLS_LEFT = 1  # above 0: stop at that poll. Tests use it in place of a clock.
