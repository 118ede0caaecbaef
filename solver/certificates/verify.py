"""Check a certificate."""

from contextlib import suppress
from typing import Any

from pydantic import Field

from exactree.check.certificates.certificate import FORMAT, check, exact
from exactree.check.certificates.game import Rejected
from exactree.formats import strict_json
from exactree.formats.files import decode
from exactree.model.errors import InputError, quote
from exactree.model.forest import Model
from exactree.polling import polling
from exactree.problem.options import Options, Poll
from exactree.problem.results import YesOrNo
from exactree.solver.runtime.run import Cancel, Run, Stopped


class VerifyResult(YesOrNo):
    reason: str | None = Field(description="With a no: the part or the step that fails.")
    value: str | None = Field(description="With a yes: the tree's value, as an exact fraction.")
    lower_bound: str | None = Field(description='With a yes: a fraction, or "infinity".')
    optimal: bool = Field(description="Whether the tree is shown to be optimal.")

    def __str__(self) -> str:
        if self.answer != "yes":
            return f"{self.answer}: {self.reason or 'not finished'} {self._run_summary()}"
        bound = readable(self.lower_bound or "0")
        said = f"no tree's value is below {bound}"
        if self.value is not None:
            said = f"the tree's value is {readable(self.value)}, and no tree's is below {bound}"
        return f"yes: {'optimal: ' * self.optimal}{said} {self._run_summary()}"


def readable(number: str) -> str:
    """A certificate's exact number, which may have dozens of digits."""
    return f"{float(exact(number)):.10g}"


def dimacs(reference: Model, problem: dict[str, Any], cost: float, poll: Poll) -> str:
    """Only evidence from SAT needs the encoder, so only that loads PySAT."""
    from exactree.solver.certificates.formula import cheaper_tree

    return "\n".join(cheaper_tree(reference, problem, cost, poll).lines(())) + "\n"


def read_certificate(certificate: Any) -> dict[str, Any]:
    if isinstance(certificate, bytes):
        certificate = decode(certificate)
    if isinstance(certificate, str):
        certificate = strict_json.loads(certificate.removeprefix("\ufeff"))
    found = certificate.get("format") if isinstance(certificate, dict) else None
    if found != FORMAT:
        raise InputError(f"expected the format {quote(FORMAT)}, not {quote(found)}", "certificate")
    return certificate


@Options.documents
def verify(certificate: Any, *, cancel: Cancel | None = None, **options: Any) -> VerifyResult:
    """Say whether a certificate, as a dict or as JSON text, shows what it claims."""
    with Run(Options.of(**options), cancel) as run:
        certificate = read_certificate(certificate)
        answer, reason = "unknown", None
        try:
            with suppress(Stopped), polling(run.poll):
                check(certificate, run.poll, dimacs)
                answer = "yes"
        except Rejected as rejection:
            answer, reason = "no", str(rejection)
        shown = certificate if answer == "yes" else {"problem": {}}
        is_minimize = shown["problem"].get("question") == "minimize"
        model = shown["problem"]["model"] if is_minimize else {"rows": ()}
        return VerifyResult(
            answer=answer,
            reason=reason,
            value=shown.get("value"),
            lower_bound=shown.get("lower_bound"),
            optimal=answer == "yes" and shown["value"] == shown["lower_bound"],
            engine="verifier",
            seconds=run.seconds,
            stopped_by=run.stopped_by,
            scope="data" if "rows" in model else "domain",
            splits=shown["problem"].get("splits"),
        )
