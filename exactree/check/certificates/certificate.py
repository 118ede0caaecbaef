"""Checks a certificate: its tree has the stated value, and no tree is below the stated bound."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from exactree.check.answers.minimized import require_shape
from exactree.check.certificates.claims import Rejected, Shown, exact
from exactree.check.certificates.drat import Encoder
from exactree.check.certificates.fits.certificate import check_fit
from exactree.check.certificates.forests.certificate import check_advice, check_answer
from exactree.check.certificates.trees import certificate as trees
from exactree.check.certificates.trees.table import with_rows
from exactree.check.certificates.version_one import fit as first_fit
from exactree.formats import expect
from exactree.formats.tree_file import from_dict
from exactree.model.errors import InputError, InternalError
from exactree.model.table import Table
from exactree.model.tree import Tree
from exactree.polling import poll

FIRST_FORMAT = "exactree-certificate/1"
FORMAT = "exactree-certificate/2"
_OF_POINTS = ("prove", "equivalent", "explain", "recourse")
_QUESTIONS = ("minimize", "fit", *_OF_POINTS)
_KEYS = ("format", "problem", "tree", "value", "lower_bound", "evidence")


class Tools(NamedTuple):
    """What the caller supplies, since no checker may import it."""

    encoder: Encoder
    load_rules: Callable[[str], None]  # of a kind, such as "fits", from a cache of compiled code


def check(certificate: dict[str, Any], tools: Tools, table: Table | None = None) -> Shown:
    """Check a certificate, and raise Rejected, which names what fails, unless it holds."""
    try:
        shown = _shown(expect.entries(certificate, "", _KEYS), tools, table)
    except (InputError, InternalError) as error:
        raise Rejected(str(error)) from None
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise Rejected(f"it is malformed: {type(error).__name__}: {error}") from None
    if (None if shown.value is None else str(shown.value)) != certificate["value"]:
        raise Rejected(f"its value is {shown.value}, not the stated one")
    return shown


def _shown(certificate: dict[str, Any], tools: Tools, table: Table | None) -> Shown:
    question = expect.choice(certificate["problem"]["question"], "question", _QUESTIONS)
    if question in _OF_POINTS:
        if certificate["format"] != FORMAT or table is not None:
            raise Rejected(f"a certificate of {question} is of version 2, and takes no data")
        load_boxes = partial(tools.load_rules, "boxes")
        if question in ("explain", "recourse"):
            return check_advice(certificate, load_boxes)
        return Shown(check_answer(certificate, load_boxes))
    if question == "minimize":
        certificate = with_rows(certificate, table)
    elif certificate["format"] != FORMAT and table is not None:
        raise Rejected("version 1 of a fit holds its rows, and is not compared with data")
    problem, bound = certificate["problem"], exact(certificate["lower_bound"])
    expect.choice(problem["splits"], "splits", ("value", "subset", "multiway"))
    for limit in ("max_depth", "max_leaves", "min_rows"):
        if (count := problem.get(limit)) is not None and not (type(count) is int and count >= 0):
            raise Rejected(f"problem.{limit} is not a count")
    tree = None if certificate["tree"] is None else from_dict(certificate["tree"])
    if tree is not None:
        if not isinstance(tree, Tree):
            raise Rejected("the tree is a forest")
        require_shape(tree, problem["splits"], problem["max_depth"])
    if question == "fit" and certificate["format"] == FORMAT:
        return check_fit(certificate, tree, bound, table, tools.load_rules)
    # A key that is not checked here could change what a reader takes to be proven.
    keys = first_fit.KEYS if question == "fit" else trees.KEYS
    expect.entries(problem, "problem", ("question", "splits"), keys)
    if question == "fit":
        return Shown(first_fit.check_fit(problem, tree, bound, certificate["evidence"], poll))
    load_rules = partial(tools.load_rules, "trees") if certificate["format"] == FORMAT else None
    return Shown(trees.check_minimize(certificate, tree, bound, tools.encoder, load_rules))
