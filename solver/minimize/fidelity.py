"""How well small trees, ours and CART's, follow a model on rows that they were not fitted to."""

from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.training import Training
from exactree.solver.fit.preparing import prepared
from exactree.solver.fit.solving import Watch, solve
from exactree.solver.fit.validation.cart import Cart
from exactree.solver.fit.validation.folds import Fold
from exactree.solver.fit.validation.samples import folds_of, load_scikit_learn
from exactree.solver.minimize.head_start import shortlisted
from exactree.solver.runtime.run import Run

LEAST_ROWS = 50  # with fewer, too few are held out to say anything
_FOLDS = 5  # of which one is held out


class Fidelity:
    """The target of `training` is the model's own output."""

    def __init__(self, training: Training, options: LearnOptions, run: Run) -> None:
        self._options, self._run = options, run
        load_scikit_learn(run)
        self._fold = Fold.of(training, folds_of(training, _FOLDS) == 0)
        self._problem = prepared(self._fold.kept, options, 0, run)
        self.rows = self._fold.held.data.height
        self.of_leaves: dict[int, dict[str, float]] = {}

    def measure(self, sizes: list[int], watch: Watch | None) -> None:
        """Measure trees of these rising numbers of leaves. Those that a limit cuts off get none."""
        run, options, plan = self._run, self._options, self._problem.single_leaf
        cart, found = Cart(self._fold.kept, options), shortlisted(self._problem, options, run)
        for done, leaves in enumerate(sizes):
            run.poll()
            problem = self._problem.with_limits(leaves=leaves)
            with run.stage(run.seconds_left / (len(sizes) - done)) as stage:
                starts = filter(None, [plan, found.get(leaves)])
                plan = solve(problem, stage, options.engine, starts, watch).plan or plan
            trees = {"fidelity": problem.tree(plan), "cart_fidelity": cart.tree(leaves)}
            self.of_leaves[leaves] = {
                name: 1 - self._fold.score(options.loss_kind, tree).share
                for name, tree in trees.items()
            }
