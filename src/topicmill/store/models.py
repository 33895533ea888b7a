"""A model's files. Each stage saves the part that it makes, and a release has them all."""

from dataclasses import replace
from pathlib import Path

from topicmill.core.archive import read_archive, write_archive
from topicmill.core.atomic import replacing
from topicmill.ecrtm import ECRTM
from topicmill.guidance.guides import load_guides, save_guides
from topicmill.ica import ICATopics
from topicmill.model.model import Components, Embedding, Guidance, Model, Topics
from topicmill.model.plan import Plan
from topicmill.model.preparing import Prepared
from topicmill.model.registry import Arrangement, Descriptions, GuidedIds, Lineage, ModelName
from topicmill.model.reviews.lessons import LESSONS, Lessons
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.sentiment import Sentiment
from topicmill.sentiment.judge import Judge
from topicmill.store import paths, schemas, stored
from topicmill.store.paths import LINEAGES, Folder
from topicmill.store.schemas import FOUNDERS, IDS
from topicmill.text.preprocessor import Preprocessor

PREPARED = (paths.PLAN, paths.PREPROCESSOR, schemas.CHOSEN, schemas.REMEMBERED)
EMBEDDING = (schemas.WORD_VECTORS, paths.SENTENCE_MODEL, paths.SENTIMENT)
TOPICS = (
    paths.ECRTM_MODEL,
    IDS["ecrtm"],
    LINEAGES["ecrtm"],
    FOUNDERS["ecrtm"],
    schemas.WITNESSES,
    schemas.SET_ASIDE,
)
COMPONENTS = (paths.ICA_MODEL, IDS["ica"], LINEAGES["ica"], FOUNDERS["ica"])
TRAINED = (paths.RECIPE, *EMBEDDING, *TOPICS, *COMPONENTS)
ASSIGNED = (
    *(paths.GUIDES, paths.GUIDED_IDS, schemas.PART_MEMBERS),
    *(schemas.HELD, schemas.CUES, schemas.DESCRIPTIONS, paths.MEASURES),
)
# All but the arrangement and the lessons, which are in `CURATED` and `LESSONS`.
MODEL = (paths.PLAN, paths.PREPROCESSOR, *TRAINED, *ASSIGNED)


def save_prepared(folder: Folder, prepared: Prepared) -> None:
    _save_preparation(folder, prepared.plan, prepared.preprocessor)
    schemas.CHOSEN.write(folder, prepared.chosen)
    schemas.REMEMBERED.write(folder, prepared.remembered)


def load_prepared(folder: Folder) -> Prepared:
    """Without the plan's recipe, so that one model's settings make no other stale."""
    plan = Plan(recipe={}, **stored.load(paths.PLAN.path(folder)))
    preprocessor = Preprocessor.load(paths.PREPROCESSOR.path(folder))
    return Prepared(
        plan, preprocessor, schemas.CHOSEN.read(folder), schemas.REMEMBERED.read(folder)
    )


def save_embedding(folder: Folder, embedding: Embedding) -> None:
    schemas.WORD_VECTORS.write(folder, embedding.words)
    stored.store(paths.SENTENCE_MODEL.path(folder), embedding.sentences.as_dict())
    save_sentiment(folder, embedding.sentiment)


def save_sentiment(folder: Folder, sentiment: Sentiment) -> None:
    header = {"languages": sentiment.languages, "recipe": sentiment.recipe}
    with replacing(paths.SENTIMENT.path(folder)) as path:
        write_archive(path, "Sentiment", header, vars(sentiment.judge) if sentiment.judge else {})


def load_pin(folder: Folder, home: Path | None = None) -> SentencePin:
    return SentencePin(**stored.load(paths.SENTENCE_MODEL.path(folder)), home=home or folder.root)


def load_embedding(folder: Folder, home: Path | None = None) -> Embedding:
    pin = load_pin(folder, home)
    header, arrays = read_archive(paths.SENTIMENT.path(folder), "Sentiment")
    sentiment = Sentiment(Judge(**arrays) if arrays else None, **header)
    return Embedding(schemas.WORD_VECTORS.read(folder), pin, sentiment)


def save_topics(folder: Folder, topics: Topics) -> None:
    with replacing(paths.ECRTM_MODEL.path(folder)) as path:
        topics.estimator.save(path)
    _save_lineage(folder, "ecrtm", topics.lineage)
    schemas.WITNESSES.write(folder, topics.witnesses)
    schemas.SET_ASIDE.write(folder, topics.set_aside)


def load_topics(folder: Folder) -> Topics:
    estimator, lineage = ECRTM.load(paths.ECRTM_MODEL.path(folder)), _load_lineage(folder, "ecrtm")
    return Topics(
        estimator, lineage, schemas.WITNESSES.read(folder), schemas.SET_ASIDE.read(folder)
    )


def save_components(folder: Folder, components: Components) -> None:
    with replacing(paths.ICA_MODEL.path(folder)) as path:
        components.estimator.save(path)
    _save_lineage(folder, "ica", components.lineage)


def load_components(folder: Folder) -> Components:
    return Components(ICATopics.load(paths.ICA_MODEL.path(folder)), _load_lineage(folder, "ica"))


def load_trained(folder: Folder, home: Path | None = None) -> Model:
    recipe = stored.load(paths.RECIPE.path(folder))
    return Model(
        Plan(recipe=recipe, **stored.load(paths.PLAN.path(folder))),
        Preprocessor.load(paths.PREPROCESSOR.path(folder)),
        load_embedding(folder, home),
        load_topics(folder),
        load_components(folder),
    )


def save_assigned(folder: Folder, model: Model) -> None:
    guidance, described = model.guidance, model.descriptions
    with replacing(paths.GUIDES.path(folder)) as path:
        save_guides(guidance.guides, path)
    stored.store(paths.GUIDED_IDS.path(folder), vars(guidance.ids))
    schemas.PART_MEMBERS.write(folder, guidance.members)
    schemas.HELD.write(folder, model.held)
    schemas.CUES.write(folder, model.cues)
    schemas.DESCRIPTIONS.write(folder, described.topics)
    stored.store(
        paths.MEASURES.path(folder), {"metrics": described.metrics, "settings": described.settings}
    )


def load_assigned(folder: Folder, home: Path | None = None) -> Model:
    guidance = Guidance(
        GuidedIds(**stored.load(paths.GUIDED_IDS.path(folder))),
        load_guides(paths.GUIDES.path(folder)),
        schemas.PART_MEMBERS.read(folder),
    )
    described = Descriptions(
        schemas.DESCRIPTIONS.read(folder), **stored.load(paths.MEASURES.path(folder))
    )
    return replace(
        load_trained(folder, home),
        guidance=guidance,
        held=schemas.HELD.read(folder),
        cues=schemas.CUES.read(folder),
        descriptions=described,
    )


def save_arrangement(folder: Folder, arrangement: Arrangement) -> None:
    stored.store(paths.CURATED.path(folder), vars(arrangement))


def load_model(folder: Folder, home: Path | None = None) -> Model:
    """Relative paths in its settings start from `home`, or else from the folder."""
    found = stored.load(paths.CURATED.path(folder))
    found |= {
        key: {int(i): value for i, value in found[key].items()}
        for key in ("names", "merged", "headings")
    }
    model = replace(load_assigned(folder, home), arrangement=Arrangement(**found))
    table = schemas.LESSONS.read(folder).select(LESSONS.names())
    return replace(model, lessons=Lessons(table, model.registry.topic_ids["ecrtm"]))


def save_model(folder: Folder, model: Model) -> None:
    _save_preparation(folder, model.plan, model.preprocessor)
    save_embedding(folder, model.embedding)
    save_topics(folder, model.topics)
    save_components(folder, model.ica)
    save_assigned(folder, model)
    save_arrangement(folder, model.arrangement)
    schemas.LESSONS.write(folder, model.lessons.table)


def save_plan(folder: Folder, plan: Plan) -> None:
    steps = dict(vars(plan))
    stored.store(paths.RECIPE.path(folder), steps.pop("recipe"))
    stored.store(paths.PLAN.path(folder), steps)


def _save_preparation(folder: Folder, plan: Plan, preprocessor: Preprocessor) -> None:
    save_plan(folder, plan)
    with replacing(paths.PREPROCESSOR.path(folder)) as path:
        preprocessor.save(path)


def _save_lineage(folder: Folder, model: ModelName, lineage: Lineage) -> None:
    history = dict(vars(lineage))
    IDS[model].write(folder, {"topic_id": history.pop("ids")})
    FOUNDERS[model].write(folder, history.pop("founders"))
    stored.store(LINEAGES[model].path(folder), history)


def _load_lineage(folder: Folder, model: ModelName) -> Lineage:
    ids, history = IDS[model].read(folder)["topic_id"], stored.load(LINEAGES[model].path(folder))
    return Lineage(ids.to_numpy(), founders=FOUNDERS[model].read(folder), **history)
