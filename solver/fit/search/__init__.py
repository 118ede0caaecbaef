"""The branch and bound engine for fitting, which drives `kernels.fit`."""
