"""The map: topics and their words, brought from the embedding space to a plane by t-SNE."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import sklearn
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from topicmill.core.fingerprint import value_digest
from topicmill.evaluation.diversity import top_terms
from topicmill.report.figures import labelled
from topicmill.report.page import INK, PALETTE, Figure, figure
from topicmill.report.results import Results
from topicmill.workspace.atomic import replacing

_MOST_WORDS = 750
_WORDS_PER_TOPIC = 30
_STEPS = 400


def embedding_map(results: Results) -> Figure:
    ecrtm, n_topics = results.model.ecrtm, len(results.topics)
    depth = min(max(_MOST_WORDS // n_topics, 1), _WORDS_PER_TOPIC, len(results.vocabulary))
    # A word that two topics list goes to the one that ranks it higher, and the best come first.
    listed = top_terms(ecrtm.components_, depth).T.ravel()
    firsts = np.sort(np.unique(listed, return_index=True)[1])
    words, owners = listed[firsts], firsts % n_topics
    vectors = np.vstack([ecrtm.topic_embeddings_, ecrtm.word_embeddings_[words]])
    # With as many neighbours as a cluster has words, t-SNE would shrink it to a point.
    perplexity = max(len(words) / n_topics / 3, 2)
    points = _flatten_once(
        results.workspace.cache / "map", vectors, perplexity, results.params.seed
    )
    colours = _colour_apart(points[:n_topics])
    ids = np.array([topic["topic_id"] for topic in results.topics])
    names = list(map(labelled, results.topics))
    short_names = [name.split(", ")[0] for name in names]
    terms = list(zip(results.vocabulary[words], owners, strict=True))
    shares = np.array([topic["share"] for topic in results.topics])
    word_dots = {
        "x": points[n_topics:, 0],
        "y": points[n_topics:, 1],
        "text": ["" if short_names[k] == f"{ids[k]} {term}" else term for term, k in terms],
        "hovertext": [f"{term} (topic {ids[k]})" for term, k in terms],
        "customdata": ids[owners],
        "name": "word",
        "textfont": {"size": 11},
        "marker": {"size": 6, "opacity": 0.7, "color": [colours[k] for k in owners]},
    }
    order = np.argsort(-shares, kind="stable")
    topic_dots = {
        "x": points[order, 0],
        "y": points[order, 1],
        "text": [short_names[k] for k in order],
        "hovertext": [names[k] for k in order],
        "customdata": ids[order],
        "name": "topic",
        "textfont": {"size": 12, "color": INK, "weight": 700, "shadow": "auto"},
        "marker": {
            "symbol": "diamond",
            "size": 8 + 9 * np.sqrt(shares[order] / shares.max()),
            "opacity": 1,
            "color": [colours[k] for k in order],
            "line": {"color": INK, "width": 1},
        },
    }
    # report.js shows as many labels as there is room for.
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


def _flatten_once(folder: Path, vectors: np.ndarray, perplexity: float, seed: int) -> np.ndarray:
    """The last map is kept, since a rename moves no point."""
    key = value_digest([vectors.tolist(), perplexity, seed, _STEPS, sklearn.__version__])
    with suppress(OSError, ValueError, EOFError):
        return np.load(folder / f"{key}.npy")
    points = _flatten(vectors, perplexity, seed)
    shutil.rmtree(folder, ignore_errors=True)
    with replacing(folder / f"{key}.npy") as path, path.open("wb") as file:
        np.save(file, points)
    return points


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
