"""How a training stage follows on from its baseline: a warm start, and then the same ids."""

import logging
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from topicmill.changes.baseline import Baseline, describe_origin
from topicmill.changes.matching import Matching
from topicmill.model.catalogue import Lineage, ModelName, fresh_ids
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import read_terms

# A model that knows less of the corpus's tokens than this was trained on something else.
_LEAST_KNOWN_TOKENS = 0.5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Predecessor:
    """The baseline's model, as seen from today's vocabulary and counts."""

    baseline: Baseline
    term_index: np.ndarray
    term_totals: np.ndarray

    @classmethod
    def find(
        cls, workspace: Workspace, stage: str, counts: sparse.csr_array
    ) -> "Predecessor | None":
        baseline = Baseline.find(workspace, stage)
        if baseline is None:
            return None
        totals = np.bincount(counts.indices, counts.data, counts.shape[1])
        return cls(baseline, baseline.term_index(read_terms(workspace)), totals)

    @property
    def shared(self) -> np.ndarray:
        return self.term_index >= 0

    def on_shared_terms(self, old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return old[:, self.term_index[self.shared]], new[:, self.shared]

    def can_continue(self, same_settings: bool) -> bool:
        known = self.term_totals[self.shared].sum() / self.term_totals.sum()
        if not self.baseline.warm:
            reason = "as asked"
        elif not same_settings:
            reason = "since its settings changed"
        elif known < _LEAST_KNOWN_TOKENS:
            reason = f"since the baseline knows only {known:.0%} of the words"
        else:
            logger.info("Continuing from %s.", describe_origin(self.baseline.since))
            return True
        logger.info("Training from the start, %s.", reason)
        return False

    def lineage(self, model: ModelName) -> Lineage:
        return Lineage.load(self.baseline, model)

    def successor(self, model: ModelName, matching: Matching, settings: dict[str, Any]) -> Lineage:
        """Give matched topics their parents' ids and the others ids that were never used."""
        old = self.lineage(model)
        highest = max(old.highest_id, self.baseline.highest_ids[model])
        born, ids = matching.parents < 0, old.ids[matching.parents]
        ids[born] = fresh_ids(model, int(born.sum()), after=highest)
        events = [
            {"since": self.baseline.since, **asdict(e)} for e in matching.events(old.ids, ids)
        ]
        logger.info("%d of %d ids are kept, and %d are new.", sum(~born), len(old.ids), sum(born))
        highest = max(highest, int(ids.max()))
        return Lineage(ids, highest, settings, old.events + events)
