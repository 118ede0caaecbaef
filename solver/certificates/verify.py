"""Check a certificate."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

from pydantic import Field

from exactree.check.certificates.certificate import FIRST_FORMAT, FORMAT, Tools, check
from exactree.check.certificates.claims import Rejected, Shown, exact
from exactree.check.certificates.fits.table import leaves_out_rows
from exactree.check.certificates.wording import statement_of
from exactree.formats import strict_json
from exactree.formats.files import decode
from exactree.model.errors import InputError, placed, quote
from exactree.model.forest import Model
from exactree.model.table import as_table
from exactree.polling import polling
from exactree.problem.options import Options, Poll
from exactree.problem.results import YesOrNo
from exactree.solver import kernels
from exactree.solver.runtime.run import Cancel, Run, Stopped


class VerifyResult(YesOrNo):
    reason: str | None = Field(description="With a no: the part or the step that fails.")
    value: str | None = Field(
        description="With a yes: the value or distance as a fraction, or the answer that is shown."
    )
    lower_bound: str | None = Field(description='With a yes: a fraction, or "infinity".')
    optimal: bool = Field(description="Whether the tree, or the change, is shown to be optimal.")
    tolerance: float = Field(
        0, description="Optimal means a gap of at most this. It is 0 if nothing is rounded."
    )
    relaxed: list[str] = Field(
        [], description="The rules that the tree is shown to obey, and that the bound leaves out."
    )
    statement: str | None = Field(
        None, description="With a yes: the question, options, claim and domain that were checked."
    )

    def __str__(self) -> str:
        return "\n".join(filter(None, [self._verdict(), self.statement]))

    def _verdict(self) -> str:
        if self.answer != "yes":
            return f"{self.answer}: {self.reason or 'not finished'} {self._run_summary()}"
        if self.lower_bound is None and self.optimal:
            return f"yes: it shows the nearest advice, or that there is none {self._run_summary()}"
        if self.lower_bound is None:
            return f"yes: it shows that the answer is {self.value} {self._run_summary()}"
        bound, kind = readable(self.lower_bound), "change" if self.splits is None else "tree"
        measure = "distance" if self.splits is None else "value"
        said = f"no {kind}'s {measure} is below {bound}"
        if self.value is not None:
            said = f"the {kind}'s {measure} is {readable(self.value)}, "
            said += f"and no {kind}'s is below {bound}"
        if self.relaxed:
            said += f"; the tree obeys {' and '.join(self.relaxed)}, which the bound leaves out"
        if self.optimal and self.value != self.lower_bound:
            said = f"optimal to within {self.tolerance:g}: {said}"
        elif self.optimal:
            said = f"optimal: {said}"
        return f"yes: {said} {self._run_summary()}"


def readable(number: str) -> str:
    """Shorten a certificate's exact number, which may have dozens of digits, for a reader."""
    return f"{float(exact(number)):.10g}"


def dimacs(reference: Model, problem: dict[str, Any], cost: float, poll: Poll) -> str:
    """Build again the formula that a DRAT proof refutes.

    Only evidence from SAT needs the encoder, so only that loads PySAT.
    """
    from exactree.solver.certificates.formula import cheaper_tree

    return "\n".join(cheaper_tree(reference, problem, cost, poll).lines(())) + "\n"


def tools_for(run: Run) -> Tools:
    return Tools(dimacs, lambda kind: kernels.load(f"rules_of_{kind}", run))


def needs_data(certificate: dict[str, Any]) -> bool:
    """Say whether the certificate leaves out its rows, so that `verify` must be given them."""
    return leaves_out_rows(certificate.get("problem"))


def read_certificate(certificate: Any) -> dict[str, Any]:
    if isinstance(certificate, bytes):
        certificate = decode(certificate)
    if isinstance(certificate, str):
        certificate = strict_json.loads(certificate.removeprefix("\ufeff"))
    found = certificate.get("format") if isinstance(certificate, dict) else None
    if found not in (FIRST_FORMAT, FORMAT):
        raise InputError(f"expected the format {quote(FORMAT)}, not {quote(found)}", "certificate")
    return certificate


@Options.documents
def verify(
    certificate: Any, *, data: Any = None, cancel: Cancel | None = None, **options: Any
) -> VerifyResult:
    """Say whether a certificate, as a dict or as JSON text, shows what it claims.

    `data` is the table, with its target, of a certificate that leaves its rows out.
    """
    with Run(Options.of(**options), cancel) as run:
        certificate = read_certificate(certificate)
        if data is None and leaves_out_rows(certificate.get("problem")):
            raise InputError("the certificate leaves its rows out, so give their table", "data")
        answer, reason, shown, statement = "unknown", None, Shown(None), None
        try:
            with suppress(Stopped), polling(run.poll):
                with placed("data"):
                    table = None if data is None else as_table(data)
                checked = check(certificate, tools_for(run), table)
                shown, statement, answer = checked, statement_of(certificate), "yes"
        except Rejected as rejection:
            answer, reason = "no", str(rejection)
        except MemoryError:
            run.halt("memory")
        claims = certificate if answer == "yes" else {"problem": {}}
        problem = claims["problem"]
        holders = (problem, *(problem.get(key) or {} for key in ("model", "a", "domain")))
        is_on_rows = answer != "yes" or any("rows" in holder for holder in holders)
        is_optimal = isinstance(shown.value, Fraction | int) and (
            shown.value - shown.tolerance <= exact(claims["lower_bound"])
        )
        return VerifyResult(
            answer=answer,
            reason=reason,
            value=claims.get("value"),
            lower_bound=claims.get("lower_bound"),
            optimal=is_optimal or problem.get("question") == "recourse",
            tolerance=float(shown.tolerance),
            relaxed=list(shown.relaxed),
            statement=statement,
            engine="verifier",
            seconds=run.seconds,
            stopped_by=run.stopped_by,
            scope="data" if is_on_rows else "domain",
            splits=problem.get("splits"),
        )
