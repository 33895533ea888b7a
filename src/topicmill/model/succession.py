"""How a newly trained estimator takes over the ids of the last one."""

import logging
from dataclasses import asdict

import numpy as np
import polars as pl

from topicmill.model.matching import Matching
from topicmill.model.model import Past
from topicmill.model.registry import Lineage, ModelName, fresh_ids
from topicmill.text.passages import positions

logger = logging.getLogger(__name__)


def term_index(past: Past, terms: list[str]) -> np.ndarray:
    """Each term's column in the past's estimators, or -1 for a new term."""
    return positions(pl.Series(terms), pl.Series(past.model.preprocessor.vocabulary))


def successor(past: Past, model: ModelName, matching: Matching) -> Lineage:
    """Give matched topics their parents' ids and the others ids that were never used."""
    old, highest = past.model.registry.lineages[model], past.highest_id(model)
    born, ids = matching.parents < 0, old.ids[matching.parents]
    ids[born] = fresh_ids(model, int(born.sum()), after=highest)
    events = [{"since": past.since, **asdict(event)} for event in matching.events(old.ids, ids)]
    logger.info("Ids kept: %d of %d. New ids: %d.", sum(~born), len(old.ids), sum(born))
    return Lineage(ids, max(highest, int(ids.max())), old.events + events)
