"""Audit a lender's Pipeline: its saved file, four claims, one refusal, and a readable stand-in.

It needs pandas and scikit-learn: pip install pandas scikit-learn
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import exactree

random, height = np.random.default_rng(0), 2000
X = pd.DataFrame(
    {
        "income": random.integers(10, 120, height) * 1000.0,
        "debt": random.integers(0, 40, height) * 1000.0,
        "age": random.integers(18, 80, height),
        "job": random.choice(["fixed", "freelance", "none"], height),
        "sex": random.choice(["female", "male"], height),
    }
)
merit = X.income / 20000 - X.debt / 10000 + (X.job == "fixed") + random.normal(size=height) / 2
y = np.where(merit > 1.5, "grant", "decline")
X.loc[random.random(height) < 0.05, "income"] = np.nan


def trained(**options):
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "debt", "age"]),
        (OneHotEncoder(sparse_output=False), ["job", "sex"]),
    )
    booster = HistGradientBoostingClassifier(max_depth=4, random_state=0, **options)
    return make_pipeline(steps, booster).fit(X, y)


model = trained()

print("1. Does more income ever hurt? The Pipeline itself confirms the two points.")
rising = {"monotone": {"income": "increasing"}}
print(result := exactree.prove(model, rising, data=X))
points = pd.DataFrame([result.counterexample, result.versus]).astype({"income": float})
assert list(model.predict(points)) == ["grant", "decline"]

print("\n2. And once it is trained to be monotone?")
first_model, model = model, trained(monotonic_cst=[1, -1, 0, 0, 0, 0, 0, 0])
print(exactree.prove(model, rising))

print("\n3. Does sex matter?")
print(exactree.prove(model, {"ignores": ["sex"]}, data=X))

print("\n4. Is everyone with an income above 100,000 and a debt of at most 10,000 granted a loan?")
sound = [
    {"feature": "income", "le": 100_000, "not": True},
    {"feature": "debt", "le": 10_000},
]
print(exactree.prove(model, {"if": sound, "then": "grant"}, data=X))

print("\n5. Why is this applicant declined, and what would change that?")
applicant = {"income": 35_000, "debt": 20_000, "age": 41, "job": "freelance", "sex": "female"}
print(exactree.explain(model, applicant, fixed=["age", "sex"], data=X))

print(
    "\n6. Is the saved file this model, and not the first? An ONNX or PMML file is checked alike."
)
Path("deployed.json").write_text(exactree.export(model), encoding="utf-8")
for candidate in (model, first_model):
    print(exactree.equivalent(candidate, exactree.load("deployed.json")))

print("\n7. Which small tree comes closest?")
print(closest := exactree.frontier(model, data=X, max_leaves=5, time_limit=10))
print(closest.points[-1].tree)
