"""Runs in the peers' environment: one case from the command line, answered as one line of JSON."""

import gc
import json
import math
import signal
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.forests import models

Case = dict[str, Any]


def explained(case: Case) -> tuple[Any, Any, Any]:
    """The model, its table and the row. The peers take no tree file, so a forest is trained."""
    from xgboost import XGBClassifier

    X = pd.read_csv(case["table"])
    y = X.pop("label")
    if case["model"] is None:
        model = models.estimator("forest").fit(X.to_numpy(), y)
    else:
        model = XGBClassifier(n_jobs=1)
        model.load_model(case["model"])
    return model, X, X.iloc[case["row"]].to_numpy(np.float32).astype(float)


def treecf(case: Case) -> Case:
    """Without its warm start, which adds up to two seconds of genetic search."""
    from treecf import Explainer, Target

    model, _, row = explained(case)
    middle = 0.5 if case["model"] is None else 0.0
    target = Target.raw(op="<=" if model.predict(row[None])[0] else ">=", value=middle)
    limits = {"time_budget_s": case["time_limit"], "node_budget": 10**12, "warm_start": False}
    gc.collect()
    began = time.process_time()
    explainer = Explainer(model, normalizers=np.ones(len(row)))
    found = explainer.explain(row, target, backend="exact", seed=0, **limits)
    seconds = time.process_time() - began
    distance = getattr(found, "distance", math.nan)
    return {"seconds": seconds, "distance": distance, "proven": found.proof == "optimal"}


def ocean(case: Case) -> Case:
    from ocean import ConstraintProgrammingExplainer
    from ocean.feature import parse_features

    model, X, row = explained(case)
    _, mapper = parse_features(X, scale=False)
    other = 1 - int(model.predict(row[None])[0])
    if case["model"] is not None:
        model.get_booster().feature_names = list(X)
    gc.collect()
    began = time.process_time()
    # Its own limit leaves out building the model, which can take minutes.
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, case["time_limit"])
    try:
        explainer = ConstraintProgrammingExplainer(model, mapper=mapper)
        found = explainer.explain(row, y=other, norm=1, max_time=case["time_limit"], num_workers=1)
    except KeyboardInterrupt:
        return {"seconds": time.process_time() - began, "distance": math.nan, "proven": False}
    signal.setitimer(signal.ITIMER_PROF, 0)
    return {
        "seconds": time.process_time() - began,
        "distance": math.nan if found is None else explainer.get_distance(),
        "proven": explainer.get_solving_status() == "OPTIMAL",
    }


def pmml(case: Case) -> Case:
    """The converter needs an earlier scikit-learn than ours. Training is repeatable."""
    from sklearn2pmml import sklearn2pmml

    X, y = models.table(Path(case["shared"]), case["table"])
    sklearn2pmml(models.pipeline(case["kind"], X, y), case["path"])
    return {}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    task = {"treecf": treecf, "ocean": ocean, "pmml": pmml}[sys.argv[1]]
    print("\n" + json.dumps(task(json.loads(sys.argv[2]))))
