"""Random tree files: Hypothesis strategies for small ones, and seeded ones of a given size."""

from random import Random

from hypothesis import strategies as st

KINDS = ("boolean", "categorical", "integer", "real")
THRESHOLDS = {"integer": (0, 1, 1.5, 2, 7), "real": (-1.0, 0.25, 3.0)}


@st.composite
def features(draw, kinds=KINDS, missing=True, most=3):
    listed = []
    for at in range(draw(st.integers(1, most))):
        feature = {"name": f"f{at}", "type": draw(st.sampled_from(kinds))}
        if feature["type"] == "categorical":
            feature["values"] = list("abcd"[: draw(st.integers(2, 4))])
        if feature["type"] == "integer":
            feature |= {"min": 0, "max": 3}
        if missing and draw(st.integers(0, 3)) == 3:
            feature["missing"] = True
        listed.append(feature)
    return listed


def draw_test(random, feature):
    test = {"feature": feature["name"]}
    if feature.get("missing"):
        if random.random() < 0.2:
            return test | {"is_missing": True}
        test["missing_as"] = random.random() < 0.5
    if feature["type"] == "categorical":
        test["in"] = random.sample(feature["values"], random.randint(1, len(feature["values"]) - 1))
    elif feature["type"] != "boolean":
        test["le"] = random.choice(THRESHOLDS[feature["type"]])
    return test


def draw_nodes(random, listed, size, leaf):
    nodes, open_places = [None], [0]

    def new_place():
        nodes.append(None)
        open_places.append(len(nodes) - 1)
        return open_places[-1]

    for _ in range(size):
        at, feature = open_places.pop(random.randrange(len(open_places))), random.choice(listed)
        if feature["type"] == "categorical" and random.random() < 0.4:
            cases = [{"in": [value], "child": new_place()} for value in feature["values"]]
            if feature.get("missing"):
                cases.append({"is_missing": True, "child": new_place()})
            nodes[at] = {"feature": feature["name"], "cases": cases}
        else:
            children = {"if_true": new_place(), "if_false": new_place()}
            nodes[at] = draw_test(random, feature) | children
    return [node or leaf() for node in nodes]


def draw_constraints(random, listed):
    booleans = [feature["name"] for feature in listed if feature["type"] == "boolean"]
    constraints = []
    for _ in range(random.randint(1, 2)):
        kind = random.choice(["exactly_one", "at_most_one", "never"])
        if kind != "never" and len(booleans) > 1:
            constraints.append({kind: random.sample(booleans, random.randint(2, len(booleans)))})
        else:
            tests = [draw_test(random, random.choice(listed)) for _ in range(2)]
            constraints.append({"never": [t | {"not": random.random() < 0.5} for t in tests]})
    return constraints


randoms = st.randoms(use_true_random=True)


@st.composite
def trees(draw, listed=None, most_size=7, constrained=False):
    listed, random = draw(features() if listed is None else listed), draw(randoms)
    labels = random.randint(2, 4)
    size = random.randint(most_size // 3, most_size)
    nodes = draw_nodes(random, listed, size, lambda: {"label": random.randrange(labels)})
    document = {"format": "exactree/1", "features": listed, "nodes": nodes}
    return document | ({"constraints": draw_constraints(random, listed)} if constrained else {})


@st.composite
def forests(draw, listed=None, most_size=3, constrained=False):
    listed, random = draw(features() if listed is None else listed), draw(randoms)
    labels = random.sample(["x", "y", "z"], random.randint(2, 3))
    combine = random.choice(["vote", "sum", "mean"])

    def leaf():
        if combine == "vote":
            return {"label": random.choice(labels)}
        # Sums of these tie, or miss a tie by rounding alone.
        return {"scores": [random.choice([0.1, 0.2, 0.3, -0.3, 0.0]) for _ in labels]}

    members = [
        {"nodes": draw_nodes(random, listed, random.randint(0, most_size), leaf)}
        for _ in range(random.randint(1, 5))
    ]
    document = {"format": "exactree/1", "features": listed, "labels": labels, "combine": combine}
    document |= {"precision": random.choice(["float64", "float32"]), "trees": members}
    return document | ({"constraints": draw_constraints(random, listed)} if constrained else {})


def plain_features(most):
    """Those on which the strongest bounds apply."""
    return features(("boolean", "boolean", "integer", "real"), missing=False, most=most)


def numbers_with_gaps(most):
    """As other libraries' forests have them: nearly every one may be missing."""
    return plain_features(most).map(lambda fs: [f | {"missing": True} for f in fs[:3]] + fs[3:])


def random_tree(size, width, seed=0):
    chance = Random(seed)
    features = [{"name": f"x{at}", "type": "boolean"} for at in range(width)]
    nodes = draw_nodes(chance, features, size, lambda: {"label": chance.randrange(2)})
    return {"format": "exactree/1", "features": features, "nodes": nodes}


def random_forest(count, width, seed=0):
    members = [{"nodes": random_tree(7, width, seed + at)["nodes"]} for at in range(count)]
    forest = {"format": "exactree/1", "features": random_tree(0, width)["features"]}
    return forest | {"labels": [0, 1], "combine": "vote", "trees": members}
