"""The web page. It is static, and calls only the public API."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

_FOLDER = Path(__file__).parent.parent / "page"
# A browser asks whether its copy is current, so that an upgrade never mixes old files with new.
_REVALIDATE = {"Cache-Control": "no-cache"}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        response.headers.update(_REVALIDATE)
        return response


def add_to(app: FastAPI) -> None:
    app.mount("/page", _Files(directory=_FOLDER))
    index = (_FOLDER / "index.html").read_text()
    headers = _REVALIDATE | {"Content-Security-Policy": _only_our_own(index)}

    @app.get("/", include_in_schema=False)
    def page() -> HTMLResponse:
        return HTMLResponse(index, headers=headers)


def _only_our_own(index: str) -> str:
    """Give a content security policy that allows only the page's own scripts.

    An import map has to stand in the page itself, so the policy names it by its digest.
    Charts arrive as data, and are shown as images, in which nothing can run.
    """
    import_map = index.partition('<script type="importmap">')[2].partition("</script>")[0]
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    sources = f"script-src 'self' 'sha256-{digest}'; img-src 'self' data:"
    return f"default-src 'self'; {sources}; base-uri 'none'"
