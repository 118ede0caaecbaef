"""Serving under a path prefix."""

from starlette.types import ASGIApp, Receive, Scope, Send


class Prefix:
    """Some proxies strip the prefix and some keep it. ASGI wants it in the path, so it is added."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if not f"{path}/".startswith(f"{self._prefix}/"):
            path = self._prefix + path
        await self._app({**scope, "path": path, "root_path": self._prefix}, receive, send)
