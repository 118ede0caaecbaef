"""Take a credit table to a tree that a lender can sign, and see what each rule costs."""

from typing import Any

import numpy as np

import exactree


def applications(rows: int, seed: int) -> dict[str, Any]:
    """Made-up loans. Men earn more here, and the very largest loans happen to be safe."""
    random = np.random.default_rng(seed)
    sex = random.choice(["female", "male"], rows)
    income = np.round(random.lognormal(10.4 + 0.2 * (sex == "male"), 0.4), -2)
    amount = np.round(random.lognormal(9, 0.6, rows), -2)
    arrears = random.poisson(0.4, rows)
    housing = random.choice(["owner", "rent", "family"], rows)
    odds = 0.8 + 3 * np.log(income / 35_000) - 2 * np.log(amount / 8000) - 1.2 * arrears
    odds += 0.8 * (housing == "owner") + 5 * (amount > 20_000)
    return {
        "sex": sex,
        "income": income,
        "amount": amount,
        "arrears": arrears,
        "housing": housing,
        "outcome": np.where(odds > random.logistic(size=rows), "repaid", "default"),
    }


table, later = applications(2000, seed=0), applications(2000, seed=1)
outcome = table.pop("outcome")
directions = {"income": "increasing", "amount": "decreasing"}
options: dict[str, Any] = {
    "penalty": 0.003,
    "max_depth": 3,
    "thresholds": {"income": {"step": 10_000}, "amount": {"step": 5000}},
}
free = exactree.fit(table, outcome, **options)
print(f"With no rule: {free.errors} errors.")
print("Is that tree monotone?", exactree.prove(free.tree, {"monotone": directions}).answer)

fairness = {"column": "sex", "measure": "parity", "gap": 0.05}
for name, rule in {"monotone": directions, "max_columns": 3, "fairness": fairness}.items():
    options[name] = rule
    result = exactree.fit(table, outcome, **options)
    print(f"With {name} too: {result.errors} errors, {result.status}.")

print(result)
print("Is this tree monotone?", exactree.prove(result.tree, {"monotone": directions}).answer)
print(exactree.evaluate(result.tree, later, target="outcome", group="sex"))
print(exactree.alternatives(table, outcome, within=0.02, limit=3, **options))
print(exactree.export(result.tree, format="sql"))
