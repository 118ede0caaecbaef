"""Shrink a scikit-learn tree, and write what an auditor needs: a certificate and a report.

It needs scikit-learn: pip install scikit-learn
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

import exactree

random = np.random.default_rng(0)
X = pl.DataFrame(random.integers(0, 2, (600, 5)), ["owner", "employed", "debt", "late", "new"])
is_sound = ((X["owner"] | X["employed"]) & (1 - X["late"])).to_numpy()
y = np.where(is_sound ^ (random.random(600) < 0.1), "approve", "decline")
model = DecisionTreeClassifier(random_state=0).fit(X, y)

# scikit-learn also answers for missing values, which these applications never have.
result = exactree.minimize(model, missing=False, certificate=True)
print(result)
assert (result.tree.predict(X) == model.predict(X)).all()
print(exactree.verify(result.certificate))

Path("certificate.json").write_text(json.dumps(result.certificate))
page = exactree.report(
    result.tree, certificate=result.certificate, data=X.with_columns(y=y), target="y"
)
Path("report.html").write_text(page.html, encoding="utf-8")
