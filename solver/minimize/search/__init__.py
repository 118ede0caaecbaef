"""The branch and bound engine for minimising, which drives `kernels.minimize`."""
