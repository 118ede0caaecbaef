"""A comment that says what a generated program gives, where its reader could not guess that."""

from exactree.model.views.purpose import Purpose

# They hold none of the user's text, so nothing can end the comment early.
_OF_A_LOSS = {
    "poisson": "This gives a rate. Multiply it by the exposure of a row to get its expected count.",
    "survival": "This gives a hazard ratio: the risk of the event, over that of all training rows.",
}
_OF_A_POLICY = "This is a policy: it gives the arm of the treatment that a row should get."
_OF_AN_ARM = "This is a policy: it gives 1 if a row should get the arm, and else 0."
_OF_A_SCORE = "The labels were weighted in the fit, so this gives a score and no probability."
_COMMENTS = {"python": "# {}\n", "c": "/* {} */\n", "sql": "/* {} */\n", "pmml": "<!-- {} -->\n"}


def with_remark(program: str, format: str, purpose: Purpose, returns: str) -> str:
    """Put the comment first or, in PMML, after the XML declaration, which must be first."""
    remark = _remark(purpose, returns)
    if remark is None or format not in _COMMENTS:
        return program
    at = program.index("\n") + 1 if format == "pmml" else 0
    return program[:at] + _COMMENTS[format].format(remark) + program[at:]


def _remark(purpose: Purpose, returns: str) -> str | None:
    if returns == "label":
        return _OF_A_POLICY if purpose.treatment else _OF_A_LOSS.get(purpose.loss or "")
    if returns == "probability" and purpose.treatment:
        return _OF_AN_ARM
    return _OF_A_SCORE if returns == "probability" and purpose.is_weighted_by_class else None
