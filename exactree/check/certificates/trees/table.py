"""A certificate on given rows that leaves them out of its tree files."""

from typing import Any

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.fits.table import hashed, leaves_out_rows
from exactree.formats.domain_file import read_domain
from exactree.model.dataset import Dataset
from exactree.model.errors import InputError
from exactree.model.table import Table


def without_rows(certificate: dict[str, Any]) -> dict[str, Any]:
    if (rows := certificate["problem"]["model"].get("rows")) is None:
        return certificate
    bare = _with_files(certificate, None)
    return bare | {"problem": bare["problem"] | {"rows": _named(rows)}}


def with_rows(certificate: dict[str, Any], table: Table | None) -> dict[str, Any]:
    """Give the certificate with its rows put back. A table that is given must have those rows."""
    problem = dict(certificate["problem"])
    if table is None:
        return certificate
    if not leaves_out_rows(problem) and "rows" not in problem["model"]:
        raise Rejected("it is about a whole domain, and not about data")
    wanted = problem.pop("rows") if leaves_out_rows(problem) else _named(problem["model"]["rows"])
    domain = read_domain({key: value for key, value in problem["model"].items() if key != "rows"})
    try:
        columns = Dataset.within(domain, table, domain.by_name).columns
    except InputError as error:
        raise Rejected(f"data is not the certificate's table: {error}") from None
    if _named(rows := list(map(list, domain.with_rows(columns).rows or ()))) != wanted:
        raise Rejected("data is not the certificate's table: it does not match problem.rows")
    return _with_files(certificate | {"problem": problem}, rows)


def _named(rows: list[Any]) -> dict[str, Any]:
    return {"count": len(rows), **hashed(rows)}


def _with_files(certificate: dict[str, Any], rows: list[Any] | None) -> dict[str, Any]:
    def changed(holder: dict[str, Any], key: str) -> dict[str, Any]:
        if holder.get(key) is None:
            return holder
        bare = {name: value for name, value in holder[key].items() if name != "rows"}
        return holder | {key: bare if rows is None else bare | {"rows": rows}}

    problem, evidence = certificate["problem"], certificate["evidence"]
    inner = {"problem": changed(problem, "model"), "evidence": changed(evidence, "reference")}
    return changed(certificate, "tree") | inner
