import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from topicmill import ECRTM, DcovICA, ICATopics, baselines

pytestmark = [pytest.mark.integration, pytest.mark.filterwarnings("ignore")]

# The checks' data has as few as two features, which bear two topics or one independent component.
ESTIMATORS = [
    ECRTM(2, epochs=2),
    ICATopics(1),
    DcovICA(n_init=1, max_iter=3),
    *(getattr(baselines, name)(2, epochs=2) for name in baselines.__all__),
]
ON_TWO_FEATURES = dict.fromkeys(
    [
        "check_estimators_fit_returns_self",
        "check_estimators_overwrite_params",
        "check_fit_check_is_fitted",
        "check_fit_idempotent",
        "check_n_features_in",
        "check_readonly_memmap_input",
    ],
    "Two features have rank 1 after centring, so two components do not exist.",
)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_passes_every_check(estimator):
    check_estimator(estimator.set_params(random_state=0))


def test_two_independent_topics_pass_wherever_the_data_has_the_rank():
    results = check_estimator(ICATopics(2, random_state=0), expected_failed_checks=ON_TWO_FEATURES)
    refusals = [str(result["exception"]) for result in results if result["status"] == "xfail"]
    assert len(refusals) == len(ON_TWO_FEATURES)
    assert all("can bear at most 1" in refusal for refusal in refusals)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_lone_topic_takes_every_document(preset, tmp_path):
    counts = np.tri(8)
    ECRTM(1, preset=preset).fit(counts).save(tmp_path / "model")
    model = ECRTM.load(tmp_path / "model")
    np.testing.assert_array_equal(model.transform(counts), np.ones((8, 1)))
    assert np.isfinite(model.score(counts))
