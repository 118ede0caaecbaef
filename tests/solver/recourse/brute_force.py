"""Advice by listing every allowed change, in exact decimal arithmetic."""

import math
from fractions import Fraction
from itertools import product

import pytest


def exact(number):
    return Fraction(str(float(number)))


def is_text(values):
    return any(isinstance(value, str) for value in values)


def all_values(seen):
    """Every value of a column that a person could use, whatever the action."""
    seen = [value for value in seen if value is not None]
    if is_text(seen) or all(isinstance(value, bool) for value in seen):
        return sorted(set(seen))
    unit = next(u for u in (1, 10, 100) if all((exact(v) * u).denominator == 1 for v in seen))
    low, high = (int(exact(end(seen)) * unit) for end in (min, max))
    return [count / unit for count in range(low, high + 1)]


def allows(action, old, new):
    action = action if isinstance(action, dict) else {"direction": action}
    direction = action.get("direction", "any")
    if new == old or new not in action.get("to", [new]):
        return False
    if direction == "any" and action.keys().isdisjoint(("most", "step")):
        return True
    if old is None:
        return False
    change = exact(new) - exact(old)
    return (
        {"any": True, "up": change > 0, "down": change < 0}[direction]
        and ("most" not in action or abs(change) <= exact(action["most"]))
        and ("step" not in action or change % exact(action["step"]) == 0)
    )


def allowed_changes(row, data, options):
    actions = options.get("actions", dict.fromkeys(row, "any"))
    ways = [
        [{}, *({name: new} for new in all_values(data[name]) if allows(action, row[name], new))]
        for name, action in actions.items()
    ]
    for parts in product(*ways):
        changes = {name: new for part in parts for name, new in part.items()}
        after = row | changes
        in_order = all(
            changes.keys().isdisjoint((a, b))
            or None in (after[a], after[b])
            or after[a] <= after[b]
            for a, b in options.get("relations", ())
        )
        if in_order and 0 < len(changes) <= options.get("max_changes", math.inf):
            yield changes


def distance(row, changes, data, options):
    sizes = []
    for name, new in changes.items():
        seen = [value for value in data[name] if value is not None]
        spread = 1 if is_text(seen) else max(seen) - min(seen) or 1
        size = 1 if is_text(seen) or row[name] is None else abs(new - row[name])
        sizes.append(1 if row[name] is None else size / options.get("scale", {}).get(name, spread))
    return {"l1": math.fsum, "l0": len, "linf": max}[options.get("norm", "l1")](sizes)


def assert_nearest(notice, row, data, options, work):
    """`work` says for each of a list of points whether it gets the wanted label."""
    every = list(allowed_changes(row, data, options))
    outcomes = work([row | changes for changes in every]) if every else []
    left = [changes for changes, works in zip(every, outcomes, strict=True) if works]
    assert notice.is_complete
    assert notice.status == ("optimal" if left else "infeasible")
    for piece in notice.advice:
        assert piece.changes in left
        least = min(distance(row, changes, data, options) for changes in left)
        assert piece.distance == pytest.approx(least, rel=1e-9)
        assert piece.distance == pytest.approx(distance(row, piece.changes, data, options))
        left = [changes for changes in left if not changes.keys() >= piece.changes.keys()]
    assert len(notice.advice) == options.get("count", 3) or not left


def draw_options(random, data):
    """Each option is drawn by itself, so that all combinations occur."""
    numbers = [name for name in data if not is_text(data[name])]

    def action(name):
        values = all_values(data[name])
        if random.random() < 0.15:
            return {"to": random.sample(values, random.randint(1, len(values)))}
        if name not in numbers:
            return "any"
        drawn = {"direction": random.choice(["any", "any", "up", "down"])}
        drawn |= {"most": random.choice([0.7, 1, 2, 3.5])} if random.random() < 0.25 else {}
        drawn |= {"step": random.choice([0.2, 0.3, 0.5, 1, 2])} if random.random() < 0.35 else {}
        return drawn if len(drawn) > 1 else drawn["direction"]

    drawn = {
        "actions": {name: action(name) for name in data if random.random() < 0.85},
        "relations": [
            random.sample(numbers, 2) for _ in range(random.randint(1, 3)) if numbers[1:]
        ],
        "max_changes": random.randint(1, 2),
        "count": random.randint(1, 5),
        "norm": random.choice(["l0", "linf"]),
        "scale": {name: random.choice([1e-9, 0.5, 1, 1, 3, 1e9]) for name in data},
    }
    return {name: value for name, value in drawn.items() if random.random() < 0.5}
