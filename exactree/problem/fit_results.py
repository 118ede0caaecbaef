"""Released estimator pickles name this module, so it stays."""

from exactree.problem.fit.results import FitCVResult, FitPathResult, FitResult, HeldOut, PathStep

__all__ = ["FitCVResult", "FitPathResult", "FitResult", "HeldOut", "PathStep"]
