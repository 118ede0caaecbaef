"""scikit-learn estimators that fit optimal trees."""

from exactree.estimators.trees import OptimalTreeClassifier, OptimalTreeRegressor

__all__ = ["OptimalTreeClassifier", "OptimalTreeRegressor"]
