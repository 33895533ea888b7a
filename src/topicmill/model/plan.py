"""What a refresh does with the models, and why. Nothing else decides whether to train."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from topicmill.ecrtm.subjects import rising_terms
from topicmill.model.corpus import Corpus
from topicmill.model.privacy import masks_of
from topicmill.model.reading import Reading
from topicmill.settings.params import Params
from topicmill.text.calendar import Calendar

if TYPE_CHECKING:
    from topicmill.model.model import Past

Step = Literal["keep", "continue", "start"]

# The models learn from at most this many passages.
MOST_PASSAGES = 100_000
# It trains when the corpus has grown by this share, and by this many texts for each topic, since
# fewer teach it little and move much. A corpus too small for that trains when it has doubled.
_GROWTH, _GROWTH_PER_TOPIC = 0.25, 150
_MOST_GONE = 0.5
# A word that rose marks a new subject if it is in this share of an average topic's texts.
_SUBJECT_SHARE, _LEAST_TEXTS = 0.2, 10
_COMPARED_TEXTS = 10_000
_WORDS_TOLD = 3


@dataclass(frozen=True)
class Plan:
    """The step for each estimator, and what the next plan needs to know of this one.

    Texts come in batches, one for each refresh that brings any. Those after `trained_batch` wait.
    """

    ecrtm: Step
    ica: Step
    new_terms: bool
    reason: str
    # The settings that can change a model, and the tracked topics whose texts ECRTM left aside.
    recipe: dict[str, Any]
    track: dict[str, list[str]] = field(default_factory=dict)
    batch: int = 0
    trained_batch: int = 0
    trained_texts: int = 0
    waiting: int = 0
    # A reason for which the next refresh must train.
    due: str | None = None

    @property
    def action(self) -> str:
        return "assign" if self.ecrtm == self.ica == "keep" else "train"

    @property
    def topics(self) -> int:
        return self.recipe["train_ecrtm"].get("topics", Params().train_ecrtm.topics)

    @property
    def most_waiting(self) -> int:
        enough = max(round(_GROWTH * self.trained_texts), _GROWTH_PER_TOPIC * self.topics)
        return max(min(enough, self.trained_texts), 1)

    @property
    def subject_texts(self) -> int:
        average = min(self.trained_texts, MOST_PASSAGES) / self.topics
        return max(round(_SUBJECT_SHARE * average), _LEAST_TEXTS)

    def summary(self) -> dict[str, Any]:
        """For changes.json, which the command, the report and `status` read."""
        trigger = (
            f"A refresh trains once {self.most_waiting:,} texts wait, or {self.subject_texts:,} of "
            "them share a word that was rare before, or half of the others are gone."
        )
        return {
            "action": self.action,
            "reason": self.reason,
            "waiting": self.waiting,
            "trigger": trigger,
        }

    def from_the_start(self, reason: str) -> "Plan":
        return replace(self, ecrtm="start", ica="start", reason=reason)


def recipe_of(params: Params, vectors: str = "") -> dict[str, Any]:
    """`vectors` is a digest of any file of word vectors. Defaults may change with an upgrade."""
    sections = ("preprocess", "embed", "train_ecrtm", "train_ica")
    recipe = {
        name: getattr(params, name).model_dump(mode="json", exclude_defaults=True)
        for name in sections
    }
    recipe["train_ecrtm"].pop("device", None)
    return recipe | {"seed": params.seed, "vectors": vectors}


def plan(
    corpus: Corpus,
    params: Params,
    track: dict[str, list[str]],
    past: "Past | None",
    vectors: str = "",
) -> Plan:
    recipe, texts = recipe_of(params, vectors), len(corpus.hashes)
    if past is None:
        return Plan(
            "start",
            "start",
            True,
            "There was no earlier model.",
            recipe,
            track,
            trained_texts=texts,
        )
    last, batches = past.model.plan, past.batches(corpus.hashes)
    batch, is_waiting = max(int(batches.max()), last.batch), batches > last.trained_batch
    waiting = int(is_waiting.sum())
    changed = [name for name in recipe if recipe[name] != last.recipe[name]]
    reason = (
        ("A full training was asked for." if past.full else None)
        or last.due
        or _turnover(waiting, texts, last)
        or _new_subject(corpus, params, past, is_waiting)
    )
    # Tracking a topic trains nothing, but the texts left to one need a topic when it goes.
    is_untracked = bool(last.track.keys() - track.keys())
    told = "A topic is no longer tracked." * is_untracked
    if changed:
        told = f"The settings under {' and '.join(changed).replace('vectors', 'embed')} changed."
    is_new_text = bool(reason) or bool({"seed", "preprocess"} & {*changed})
    trains_topics = is_new_text or is_untracked or bool({*changed} - {"train_ica"})
    new_terms = is_new_text or (trains_topics and (waiting > 0 or texts != last.trained_texts))

    def step(must_start: bool, must_train: bool) -> Step:
        return "start" if past.full or must_start else "continue" if must_train else "keep"

    ecrtm = step(_fixed(recipe) != _fixed(last.recipe), trains_topics)
    reads_otherwise = any(
        recipe["embed"].get(key) != last.recipe["embed"].get(key) for key in ("sentences", "static")
    )
    ica = step(reads_otherwise or bool({"seed", "train_ica"} & {*changed}), new_terms)
    reason = " ".join(filter(None, [reason, told]))
    if ecrtm != "keep":
        return Plan(ecrtm, ica, new_terms, reason, recipe, track, batch, batch, texts)
    usual = (
        "The new texts are too few, and bring no large new subject."
        if waiting
        else "No text waits for a training."
    )
    steps = {"ecrtm": ecrtm, "ica": ica, "new_terms": False, "reason": reason or usual}
    return replace(last, **steps, recipe=recipe, batch=batch, waiting=waiting)  # type: ignore[arg-type]


def _fixed(recipe: dict[str, Any]) -> list[Any]:
    """ECRTM's settings whose change a warm start would ignore, or could not follow."""
    own = dict(recipe["train_ecrtm"])
    if own.get("preset") != "paper":
        own.pop("topics", None)
    return [recipe["seed"], recipe["embed"], recipe["vectors"], own]


def _turnover(waiting: int, texts: int, last: Plan) -> str | None:
    trained = last.trained_texts
    if waiting >= last.most_waiting:
        return f"{waiting:,} of the {texts:,} texts came since the last training."
    if (gone := trained - (texts - waiting)) >= _MOST_GONE * trained:
        return f"{gone:,} of the {trained:,} texts of the last training are gone."
    return None


def _new_subject(
    corpus: Corpus, params: Params, past: "Past", is_waiting: np.ndarray
) -> str | None:
    model, least = past.model, past.model.plan.subject_texts
    if is_waiting.sum() < least:
        return None
    old, new = (
        corpus.hashes.filter(own).head(_COMPARED_TEXTS) for own in (~is_waiting, is_waiting)
    )
    both = pl.concat([old, new]).sort()
    (reading := Reading(corpus, model.preprocessor)).tokenise()
    words, has = reading.words(both)
    is_new = both.is_in(new.implode()).to_numpy()
    in_new = has[is_new].sum(axis=0)
    rose = rising_terms(has, is_new) & (in_new * is_waiting.sum() >= least * len(new))
    calendar = Calendar.of(languages := model.preprocessor.rules.languages)
    ranked = sorted(zip(-in_new[rose], words.filter(rose), strict=True))
    if not (found := [word for _, word in ranked if word not in calendar]):
        return None
    mask = masks_of(corpus, languages, enabled=True, with_model=False).phrase
    shown = ", ".join(f"“{mask(word)}”" for word in found[:_WORDS_TOLD])
    return f"The new texts have a new subject, with words such as {shown}."
