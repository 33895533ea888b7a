"""The confidence from which a row is sure. It is here so that reading it loads no estimator."""

SURE_CONFIDENCE = 0.34
