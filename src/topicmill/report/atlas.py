"""The map: topics and their words, brought from the embedding space to a plane by t-SNE."""

from hashlib import sha256

import numpy as np
import polars as pl
import sklearn
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from topicmill.core.fingerprint import value_digest
from topicmill.evaluation.diversity import top_terms
from topicmill.model.shelf import Shelf
from topicmill.report.figures import labelled
from topicmill.report.page import INK, PALETTE, Figure, figure
from topicmill.report.results import Results

_MOST_WORDS = 750
_WORDS_PER_TOPIC = 30
_STEPS = 400


def embedding_map(results: Results) -> Figure:
    words, word_points, owners, points = _lay_out(results)
    topics = [topic for topic in results.ranked if topic["topic_id"] in points]
    ids = np.array([topic["topic_id"] for topic in topics], dtype=int)
    centres = np.array([points[topic_id] for topic_id in ids]).reshape(-1, 2)
    colours = dict(zip(ids, _colour_apart(centres), strict=True))
    names = list(map(labelled, topics))
    short_names = [name.split(", ")[0] for name in names]
    shown = np.isin(owners, ids)
    terms = list(zip(results.vocabulary[words[shown]], owners[shown], strict=True))
    shares = np.array([topic["share"] for topic in topics])
    word_dots = {
        "x": word_points[shown, 0],
        "y": word_points[shown, 1],
        "text": ["" if f"{owner} {term}" in short_names else term for term, owner in terms],
        "hovertext": [f"{term} (topic {owner})" for term, owner in terms],
        "customdata": owners[shown],
        "name": "word",
        "textfont": {"size": 11},
        "marker": {"size": 6, "opacity": 0.7, "color": [colours[i] for i in owners[shown]]},
    }
    topic_dots = {
        "x": centres[:, 0],
        "y": centres[:, 1],
        "text": short_names,
        "hovertext": names,
        "customdata": ids,
        "name": "topic",
        "textfont": {"size": 12, "color": INK, "weight": 700, "shadow": "auto"},
        "marker": {
            "symbol": "diamond",
            "size": 8 + 9 * np.sqrt(shares / shares.max(initial=1e-9)),
            "opacity": 1,
            "color": [*colours.values()],
            "line": {"color": INK, "width": 1},
        },
    }
    # map.js shows as many labels as there is room for.
    look = {"mode": "markers", "textposition": "top center", "hoverinfo": "text"}
    axis = {"visible": False, "fixedrange": False}
    return figure(
        [word_dots | look, topic_dots | look],
        height=720,
        showlegend=False,
        dragmode="pan",
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis=axis | {"range": [-0.09, 1.09]},
        yaxis=axis | {"range": [-0.03, 1.06]},
    )


def _lay_out(results: Results) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[int, np.ndarray]]:
    """The words' ids, points and topics, and the topics' points.

    It is the estimator that is laid out, so that no edit of the topics moves a point.
    """
    ecrtm, merged = results.ecrtm, results.model.arrangement.merged
    ids = np.array([merged.get(i, i) for i in results.model.registry.lineages["ecrtm"].ids])
    depth = min(max(_MOST_WORDS // len(ids), 1), _WORDS_PER_TOPIC, len(results.vocabulary))
    # A word that two topics list goes to the one that ranks it higher, and the best come first.
    listed = top_terms(ecrtm.components_, depth).T.ravel()
    firsts = np.sort(np.unique(listed, return_index=True)[1])
    words = listed[firsts]
    vectors = np.vstack([ecrtm.topic_embeddings_, ecrtm.word_embeddings_[words]])
    # With as many neighbours as a cluster has words, t-SNE would shrink it to a point.
    perplexity = max(len(words) / len(ids) / 3, 2)
    flat = _flatten_once(results.corpus.shelf, vectors, perplexity, results.params.seed)
    word_points, points = flat[len(ids) :], dict(zip(ids, flat, strict=False))
    # A tracked topic, or a part of a split one, has no embedding and stands among its words.
    for topic in results.ranked:
        if topic["topic_id"] not in points and (own := np.isin(words, topic["term_ids"])).any():
            points[topic["topic_id"]] = np.median(word_points[own], axis=0)
    return words, word_points, ids[firsts % len(ids)], points


def _flatten_once(shelf: Shelf, vectors: np.ndarray, perplexity: float, seed: int) -> np.ndarray:
    """The last map is kept, since only a training moves a point."""
    key = value_digest(
        [sha256(vectors.tobytes()).hexdigest(), perplexity, seed, _STEPS, sklearn.__version__]
    )
    if not shelf.has("maps", key):
        shelf.write(
            "maps", key, pl.DataFrame(_flatten(vectors, perplexity, seed), ["x", "y"], orient="row")
        )
    shelf.keep_only("maps", [key])
    return shelf.read("maps", key).to_numpy()


def _flatten(vectors: np.ndarray, perplexity: float, seed: int) -> np.ndarray:
    """Points in the unit square."""
    tsne = TSNE(perplexity=perplexity, max_iter=_STEPS, random_state=seed)
    # With more threads, t-SNE's sums race and the map differs from run to run.
    with threadpool_limits(1):
        points = tsne.fit_transform(vectors)
    return (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)


def _colour_apart(points: np.ndarray) -> list[str]:
    """Each topic takes the colour whose nearest bearer so far is farthest away."""
    nearest = np.full((len(PALETTE), len(points)), np.inf)
    colours = []
    for number, point in enumerate(points):
        colour = int(nearest[:, number].argmax())
        nearest[colour] = np.minimum(nearest[colour], np.linalg.norm(points - point, axis=1))
        colours.append(PALETTE[colour])
    return colours
