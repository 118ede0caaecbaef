"""Why a certificate may show less than the search has proven."""

BY_LIMIT = {
    "time": "the time ran out before its proof was written",
    "size": "the problem is too large to prove",
    "memory": "its proof is too large for the memory limit",
    "cancel": "the run was cancelled before its proof was written",
}
