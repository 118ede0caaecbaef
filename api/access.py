"""Who may call: API keys, and the checks that stand in for them on a server without any."""

import hashlib
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from exactree.api.problems import Problem
from exactree.api.service import ServiceOf
from exactree.api.settings import ServerSettings, is_loopback, split_list

ANONYMOUS = "anonymous"

_bearer = HTTPBearer(auto_error=False, description="Needed only if the server has keys.")


async def _owner(
    request: Request,
    service: ServiceOf,
    credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> str:
    if not service.owners:
        _refuse_other_sites(request, service.settings)
        return ANONYMOUS
    # Digests are compared, so the time taken says nothing about a secret.
    secret = credentials.credentials if credentials else ""
    if owner := service.owners.get(hashlib.sha256(secret.encode()).digest()):
        return owner
    raise Problem(401, "send a valid API key as 'Authorization: Bearer KEY'", "Authorization")


Owner = Annotated[str, Depends(_owner)]


def _refuse_other_sites(request: Request, settings: ServerSettings) -> None:
    """Refuse a request that a page on another site has sent.

    A browser sends a page's requests to any server. These two headers give such a page away.
    """
    host = request.headers.get("host", "localhost").lower()
    origin = request.headers.get("origin")
    site = host if origin is None else origin.lower().partition("://")[2]
    # A proxy may put our address in Host, while Origin still has the name that the user sees.
    if site != host and not _is_allowed(site, settings):
        cause = "a page on another site may not call this server"
        raise Problem(403, f"{cause}; if that is its proxy, add it to allowed_hosts", "Origin")
    is_ours = is_loopback(_name_in(host)) or _is_allowed(host, settings)
    if is_loopback(settings.host) and not is_ours:
        # A site can point its own name at 127.0.0.1, and is then its own origin.
        raise Problem(403, "this name is not among the server's allowed_hosts", "Host")


def _is_allowed(host: str, settings: ServerSettings) -> bool:
    """Say whether `allowed_hosts` lists the host. An entry without a port allows every port."""
    return not {host, _name_in(host)}.isdisjoint(split_list(settings.allowed_hosts.lower()))


def _name_in(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
