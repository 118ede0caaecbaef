"""scikit-learn's estimators as ONNX."""

import numpy as np
from sklearn import linear_model

# skl2onnx 1.20 imports these, which scikit-learn 1.10 has dropped.
for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor"):
    vars(linear_model).setdefault(name, type(name, (), {}))


def to_onnx(fitted, X, kind=np.float32):
    import skl2onnx

    return skl2onnx.to_onnx(fitted, X.astype(kind), "model")


def pipeline_to_onnx(fitted, frame):
    """With an input for each column, and floats in float32."""
    import lightgbm
    import skl2onnx
    import xgboost
    from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
    from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
    from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes as shapes

    options = {"nocl": [True, False], "zipmap": [True, False]}
    converters = {xgboost.XGBClassifier: convert_xgboost, lightgbm.LGBMClassifier: convert_lightgbm}
    for kind, convert in converters.items():
        skl2onnx.update_registered_converter(kind, kind.__name__, shapes, convert, options=options)
    sample = frame[:1].astype(dict.fromkeys(frame.select_dtypes(float), np.float32))
    opsets = {"": 17, "ai.onnx.ml": 3}
    return skl2onnx.to_onnx(fitted, sample, target_opset=opsets, options={"zipmap": False})
