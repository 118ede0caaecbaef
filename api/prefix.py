"""Serving under a path prefix."""

from starlette.types import ASGIApp, Receive, Scope, Send


class Prefix:
    """Adds the proxy's prefix to a path that lacks it.

    Some proxies strip the prefix and some keep it, and ASGI wants it in the path.
    """

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if not f"{path}/".startswith(f"{self._prefix}/"):
            path = self._prefix + path
        await self._app({**scope, "path": path, "root_path": self._prefix}, receive, send)
