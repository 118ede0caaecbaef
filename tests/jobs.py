"""One small table with a target for each kind of job, and a tree that is fitted for each."""

from functools import cache

import numpy as np

import exactree

FEATURES = ("age", "sick")
# For each job: its target, and the options of its fit.
JOBS = {
    "taught": ("y", {"teacher": "ensemble", "loss": "log"}),
    "taught mean": ("cost", {"teacher": "ensemble", "task": "regression"}),
    "balanced": ("y", {"class_weight": "balanced"}),
    "floor": (
        "y",
        {
            "positive": "injury",
            "at_least": {"sensitivity": 0.8},
            "shape": "checklist",
            "weight_column": "weight",
        },
    ),
    "policy": ("outcome", {"treatment": "arm", "positive": "call", "at_most": {"share": 0.5}}),
    "poisson": ("claims", {"loss": "poisson", "exposure": "years"}),
    "gamma": ("cost", {"loss": "gamma"}),
    "survival": ("lasted", {"loss": "survival", "event": "ended"}),
}


def rows(count=400, seed=0):
    random = np.random.default_rng(seed)
    age, sick = random.integers(2, 9, count) * 10, random.random(count) < 0.25
    arm, years = random.choice(["call", "wait"], count), random.uniform(0.1, 1, count).round(2)
    lasts = random.exponential(np.where(sick, 1, 5))
    is_injured = random.random(count) < 0.02 + 0.6 * sick + 0.3 * (age > 70)
    return {
        "age": age,
        "sick": sick,
        "arm": arm,
        "years": years,
        "weight": random.integers(1, 4, count),
        "y": np.where(is_injured, "injury", "none"),
        "outcome": np.where(age > 50, 2, -1) * (arm == "call") + random.normal(size=count),
        "claims": random.poisson(years * np.where(age < 40, 3, 0.5)),
        "cost": random.gamma(4, np.where(sick, 300, 50)),
        "lasted": np.minimum(lasts, 3),
        "ended": lasts < 3,
    }


def features_of(job, table):
    """Give the columns that the job's fit reads, without its target."""
    options = JOBS[job][1]
    sides = (options.get(name) for name in ("treatment", "exposure", "event", "weight_column"))
    return {name: table[name] for name in (*FEATURES, *filter(None, sides))}


@cache
def fitted_for(job, **more):
    table, (target, options) = rows(), JOBS[job]
    X = features_of(job, table)
    return exactree.fit(X, table[target], penalty=0.01, max_depth=2, **options, **more)


def csv_of(table):
    lines = zip(*([name, *map(str, column)] for name, column in table.items()), strict=True)
    return "".join(",".join(line) + "\n" for line in lines)
