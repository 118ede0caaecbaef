"""Counts the trees under a cost, and finds the best functions among them."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from exactree.problem.fit.problem import FitProblem
from exactree.problem.plan import Plan
from exactree.solver.fit.listing.census import Census
from exactree.solver.fit.listing.linear import Guide
from exactree.solver.fit.listing.lister import Lister
from exactree.solver.fit.listing.under_top import skeleton
from exactree.solver.fit.listing.walker import Walker, rules_of
from exactree.solver.fit.search.memory import lengthen, require_memory
from exactree.solver.kernels.fit.listing.count import Count, find_least, spread, tighten
from exactree.solver.kernels.fit.listing.graph import DONE
from exactree.solver.kernels.fit.listing.histograms import Histograms, add_up
from exactree.solver.kernels.fit.listing.layout import new_count, new_histograms
from exactree.solver.kernels.fit.listing.options import ANY, EVERY_BEST
from exactree.solver.kernels.fit.stack import INFINITE
from exactree.solver.runtime.run import Run
from exactree.solver.runtime.turns import Steps

_MOST_COSTS = 2**22  # that a histogram can span
_MOST_CELLS = 2**22  # in the histograms of one pass, unless a single lane takes more


class Counter:
    """Of the trees that cost from `least` up to but not including `limit`."""

    def __init__(
        self, problem: FitProblem, guide: Guide, any_label: bool, most_leaves: int, run: Run
    ) -> None:
        labelling = ANY if any_label else EVERY_BEST
        self._lister = Lister(problem, guide, labelling, most_leaves, run, counts_all=True)
        self._rules, self._top = rules_of(self._lister), skeleton(problem) or [0]

    def steps(self, least: int, limit: int, functions: int, census: Census) -> Steps:
        problem, slack = self._lister.problem, limit - least
        # A limit on leaves ties subtrees together, unless the cost or the depth implies it.
        most, depth = problem.limits.leaves, problem.limits.depth
        is_tied = most is not None and most <= (limit - 1) // max(problem.leaf_cost, 1e-9)
        is_tied = is_tied and (depth is None or depth > 62 or (most or 0) < 2**depth)
        is_sum = problem.loss.exact and not (
            problem.rules or problem.multiway_cuts or is_tied or problem.limits.is_list
        )
        with closing(self._lister):
            yield from self._best(least, limit, functions, census)
            if is_sum and slack < _MOST_COSTS:
                yield from self._add_up(limit, slack, census)
            else:
                yield from self._list_all(limit, slack, census)
        census.is_complete = True

    def _best(self, least: int, limit: int, functions: int, census: Census) -> Steps:
        """Under rising costs, until there are enough."""
        for share in (6, 4, 3, 2, 1, 0) if functions else ():
            walker = Walker(self._lister, self._rules, self._top, functions)
            plans: dict[int, Plan] = {}
            walk = walker.walk
            walker.limit(least + -(-(limit - least) >> share))
            walk.slack = limit - least

            def found(plan: Plan, walker: Walker = walker, plans: dict[int, Plan] = plans) -> None:
                plans[walker.walk.kept] = plan
                if len(plans) == functions:
                    walker.limit(walker.dearest)

            yield from walker.steps(found)
            census.plans, census.count = plans, max(census.count, len(plans))
            if len(plans) == functions:
                return

    def _list_all(self, limit: int, slack: int, census: Census) -> Steps:
        # With room for one function that nothing can beat, no tree is handed over.
        walker = Walker(self._lister, self._rules, self._top, 1)
        walker.limit(limit)
        walker.walk.slack, walker.walk.costs[0] = slack, -1
        for work in walker.steps(lambda _: None):
            if walker.walk.count >= census.count:
                census.count, census.tally = walker.walk.count, walker.tally()
            yield work

    def _add_up(self, limit: int, slack: int, census: Census) -> Steps:
        """One pass gives the count. Further ones give it without each axis, many at a time."""
        lister, graph = self._lister, self._lister.graph
        root = lister.node(np.arange(len(lister.problem.atoms)), 0)
        state = yield from self._useful_part(root, limit - lister.floor, slack)
        nodes, live = len(state.rooms), state.by_size
        span = int((state.rooms[live] - state.least[live]).max(initial=1))
        sums = new_histograms(nodes, span, len(live), 1)
        (total,) = yield from self._totals(state, sums, root)
        census.count, tally = total, [0] * len(lister.problem.grid)
        tests = graph.options["test"][state.useful[: state.used]]
        axes = np.unique(graph.axes[tests[tests >= 0]]).tolist()
        lanes = max(min(len(axes), _MOST_CELLS // (sums.used + span)), 1)
        require_memory(lister.run, 8 * (sums.used + span) * (lanes + 1))
        sums = new_histograms(nodes, span, sums.used, lanes)
        for start in range(0, len(axes), lanes):
            some = axes[start : start + lanes]
            sums.without[: len(some)] = some
            totals = yield from self._totals(state, sums, root)
            for axis, without in zip(some, totals, strict=False):
                tally[axis] = total - without
        census.tally = tally

    def _useful_part(self, root: int, room: int, slack: int) -> Generator[int, None, Count]:
        lister, graph = self._lister, self._lister.graph
        state = new_count(graph, slack)
        state.rooms[root] = room
        while (yield from lister.drive(spread, state)) != DONE:
            for name in ("rooms", "spread"):
                setattr(state, name, np.pad(old := getattr(state, name), (0, len(old))))
        nodes = graph.nodes_used
        live = np.flatnonzero(state.rooms[:nodes] > graph.nodes["lower"][:nodes])
        sizes = np.bitwise_count(graph.rows[live]).sum(axis=1)
        state.by_size, state.least = live[np.argsort(sizes, stable=True)], np.full(nodes, INFINITE)
        state.firsts, state.ends, needs = np.zeros((3, nodes), np.int64)
        state.at, state.useful, needs[root] = 0, np.empty(graph.options_used, np.int64), room
        yield from lister.drive(find_least, state)
        state.at = 0
        yield from lister.drive(tighten, state, needs)
        state.rooms = needs
        state.by_size = state.by_size[(needs > state.least)[state.by_size]]
        return state

    def _totals(self, state: Count, sums: Histograms, root: int) -> Generator[int, None, list[int]]:
        """One for each lane. They are exact below 2^53, and have 15 digits above."""
        state.at = sums.used = 0
        while (yield from self._lister.drive(add_up, state, sums)) != DONE:
            longer = 2 * len(sums.costs)
            lengthen([(sums, "costs", longer), (sums, "trees", longer)], self._lister.run)
        return [int(total) for total in sums.trees[slice(*sums.spans[root])].sum(axis=0)]
