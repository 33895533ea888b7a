"""The Embedding Clustering Regularization Topic Model (Wu, Dong, Nguyen and Luu, 2023)."""

from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.ecrtm.estimator import ECRTM

__all__ = ["ECRTM", "SURE_CONFIDENCE"]
