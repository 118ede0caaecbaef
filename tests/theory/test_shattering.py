import csv
from functools import cache
from itertools import combinations, product

import pytest

from benchmarks.reproduce.shapes import shape_text, shapes_up_to
from exactree import InputError
from exactree.solver.runtime import run as run_module
from exactree.solver.runtime.signals import POLLS_LEFT
from exactree.theory import vc, vc_estimate

CUBE = list(product((0, 1), repeat=3))


@cache
def tables(shape):
    if not shape:
        return {(0,) * 8, (1,) * 8}
    return {
        tuple(high[at] if point[feature] else low[at] for at, point in enumerate(CUBE))
        for feature, high, low in product(range(3), *map(tables, shape))
    }


def shatters(shape, points):
    return len({tuple(table[at] for at in points) for table in tables(shape)}) == 2 ** len(points)


@pytest.mark.parametrize("shape", shapes_up_to(3), ids=shape_text)
def test_the_dimension_and_its_witness_are_those_of_brute_force(shape):
    result = vc(shape_text(shape), features=3)
    witness = [CUBE.index(tuple(map(int, point))) for point in result.shattered]
    assert len(set(witness)) == result.vc_dimension
    assert shatters(shape, witness)
    assert not any(shatters(shape, more) for more in combinations(range(8), len(witness) + 1))


def test_the_reference_dimensions_are_matched(shared):
    with open(shared / "references/vc.csv") as file:
        for row in csv.DictReader(file):
            found = vc(row["shape"], features=int(row["features"])).vc_dimension
            assert (row, found) == (row, int(row["vc_dimension"]))


@pytest.mark.parametrize("polls", [1, 10, 100, 1000])
def test_a_stopped_search_gives_true_bounds(polls, monkeypatch):
    shape, begin = "((.(..))((..).))", run_module.Run.__init__
    exact = vc(shape, features=4).vc_dimension

    def stopping(self, *arguments):
        begin(self, *arguments)
        self.signals[POLLS_LEFT] = polls

    monkeypatch.setattr(run_module.Run, "__init__", stopping)
    result = vc(shape, features=4)
    assert len(result.shattered) == result.lower_bound <= exact <= result.upper_bound
    assert (result.vc_dimension is None) == (result.stopped_by == "cancel")


def test_many_features_get_bounds():
    result = vc("(..)", features=40)
    assert (result.vc_dimension, result.lower_bound, result.upper_bound) == (None, 3, 7)


@pytest.mark.parametrize("shape", ["", "(.)", "(...)", "(..", "..", "(.x)", "(" * 100])
def test_a_bad_shape_is_refused(shape):
    with pytest.raises(InputError, match=r"^shape"):
        vc(shape, features=2)


def test_the_estimate_is_the_slides_formula():
    assert vc_estimate("(..)", features=1).estimate == pytest.approx(0.7152 + 2 * 0.6775)
    assert vc_estimate("(.....)", features=1, values=5).estimate == pytest.approx(
        14.4549 + 5 * 0.3924
    )
