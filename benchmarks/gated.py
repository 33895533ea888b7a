"""The gate's verdict on models that were made in memory."""

from topicmill import TopicModel
from topicmill.errors import GateRefusal
from topicmill.releases.gate import Vitals
from topicmill.releases.intake import Published
from topicmill.releases.judge import Judge
from topicmill.settings.sections import GateSettings


def pass_gate(model: TopicModel, before: Published | None = None) -> Published:
    """Raises if a refresh would be refused. Else gives what to judge the next one by."""
    edition = model.edition
    judge = Judge(edition.verdicts.corpus, GateSettings(), before)
    checks = [
        *judge.check_source(),
        *judge.check_texts(model.preprocessor),
        *judge.check_model(Vitals.of(edition.verdicts.model), model.preprocessor),
    ]
    if refusals := [check.finding for check in checks if check.refuses]:
        raise GateRefusal(" ".join(refusals))
    return Published(judge.measures, judge.files, edition.arrivals, model.preprocessor)
