"""The table of verbs. The HTTP routes, the commands and the client's calls derive from it."""

from exactree.verbs import auditing, describing, exporting, predicting, solving, theory
from exactree.verbs.verb import Input, Verb

__all__ = ["SECTIONS", "VERBS", "Input", "Verb"]

SECTIONS = {
    "Solving": solving.VERBS,
    "Auditing": auditing.VERBS,
    "Reading and predicting": (*describing.VERBS, *predicting.VERBS),
    "Writing out": exporting.VERBS,
    "Theory": theory.VERBS,
}
VERBS = {verb.name: verb for verbs in SECTIONS.values() for verb in verbs}
