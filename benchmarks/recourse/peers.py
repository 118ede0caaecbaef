"""Runs in the peers' environment: one case from the command line, answered as one line of JSON.

Each gives, for each person, the changed row or None, and whether that answer is proven.
"""

import gc
import importlib
import json
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

from benchmarks.recourse.cases import Case, declined

Answers = Iterator[tuple[list[float] | None, bool]]


def treecf(model: Any, X: Any, people: Any, actions: dict[str, str], seconds: float) -> Answers:
    """Without its warm start, which adds a genetic search for each person."""
    from treecf import Explainer, Freeze, Monotone, Range, Target

    rules: list[Any] = [Freeze(name) for name in X if name not in actions]
    rules += [Range(name, X[name].min(), X[name].max()) for name in actions]
    ways = {"up": "increase", "down": "decrease"}
    rules += [Monotone(name, ways[way]) for name, way in actions.items() if way != "any"]
    explainer = Explainer(
        model,
        constraints=rules,
        normalizers=(X.max() - X.min()).replace(0, 1).to_numpy(),
        value_policy={name: "integer" for name in actions if (X[name] % 1 == 0).all()},
    )
    limits = {"time_budget_s": seconds, "node_budget": 10**12, "warm_start": False}
    for row in people.to_numpy():
        found = explainer.explain(row, Target.raw(op=">=", value=0), "exact", seed=0, **limits)
        changed = found.x_cf.tolist() if hasattr(found, "x_cf") else None
        yield changed, found.proof in ("optimal", "certified")


def dice(model: Any, X: Any, people: Any, actions: dict[str, str], seconds: float) -> Answers:
    """With its default method, `random`, which takes no time limit."""
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    table = X.astype({name: int for name in X if (X[name] % 1 == 0).all()})
    data = dice_ml.Data(
        dataframe=table.assign(outcome=model.predict(X)),
        continuous_features=list(X),
        outcome_name="outcome",
    )
    explainer = dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"))
    for at in people.index:
        ranges = {
            name: [
                table[name][at] if way == "up" else table[name].min(),
                table[name][at] if way == "down" else table[name].max(),
            ]
            for name, way in actions.items()
        }
        options = {"features_to_vary": list(actions), "permitted_range": ranges, "random_seed": 0}
        try:
            found = explainer.generate_counterfactuals(table.loc[[at]], 1, 1, **options)
        except UserConfigValidationException:  # it found none
            yield None, False
            continue
        [examples] = found.cf_examples_list
        yield examples.final_cfs_df_sparse[list(X)].astype(float).iloc[0].tolist(), False


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer = {"treecf": treecf, "dice": dice}[sys.argv[1]]
    given = json.loads(sys.argv[2])
    model, X, actions = Case(**given["case"]).plain()
    people = declined(model, X, given["people"])
    importlib.import_module(
        {"dice": "dice_ml"}.get(sys.argv[1], sys.argv[1])
    )  # before the clock starts
    gc.collect()
    began = time.process_time()
    answers = list(peer(model, X, people, actions, given["seconds"]))
    print("\n" + json.dumps({"seconds": time.process_time() - began, "answers": answers}))
