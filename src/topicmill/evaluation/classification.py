"""How well documents' topic weights predict their labels, as in the ECRTM paper's section 4.4."""

import numpy as np
from sklearn.metrics import accuracy_score, f1_score
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from topicmill.core.threads import thread_map

# A kernel SVM's cost is quadratic in documents and in classes.
MOST_DOCUMENTS = 10_000
MOST_CLASSES = 200
_BATCH = 1000


def classify(
    train: np.ndarray,
    train_labels: np.ndarray,
    test: np.ndarray,
    test_labels: np.ndarray,
    random_state: int = 0,
) -> dict[str, float]:
    """Fit an RBF SVM on one split and score it on the other, sampling a split that is large."""
    rng = np.random.default_rng(random_state)
    fitted = rng.permutation(len(train))[:MOST_DOCUMENTS]
    scored = rng.permutation(len(test))[:MOST_DOCUMENTS]
    truth = test_labels[scored]
    if len(np.unique(train_labels[fitted])) > 1:
        parts = [test[scored[rows]] for rows in gen_batches(len(scored), _BATCH)]
        svm = SVC().fit(train[fitted], train_labels[fitted])
        predicted = np.concatenate(thread_map(svm.predict, parts))
    else:
        predicted = np.full(len(scored), train_labels[fitted[0]])
    return {
        "accuracy": float(accuracy_score(truth, predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
    }
