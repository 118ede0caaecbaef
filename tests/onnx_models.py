"""scikit-learn's estimators as ONNX."""

import numpy as np
from sklearn import linear_model

# skl2onnx 1.20 imports these, which scikit-learn 1.10 has dropped.
for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor"):
    vars(linear_model).setdefault(name, type(name, (), {}))


def to_onnx(fitted, X, kind=np.float32):
    import skl2onnx

    return skl2onnx.to_onnx(fitted, X.astype(kind), "model")
