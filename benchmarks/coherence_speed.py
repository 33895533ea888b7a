"""Our C_V beside gensim's, on the same texts and topics, with one thread each.

Run it in the peers' environment, with this checkout's src/ on PYTHONPATH.
"""

import time
from itertools import chain

import numpy as np
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_limits

from benchmarks.corpora import data_folder
from topicmill.core.tokens import TokenRuns
from topicmill.evaluation.coherence import C_V_WINDOW, count_windows
from topicmill.evaluation.diversity import top_terms


def as_runs(texts: list[list[str]], ids: dict[str, int]) -> TokenRuns:
    tokens = np.array([ids[word] for text in texts for word in text], dtype=np.int32)
    return TokenRuns(np.arange(len(texts)), np.cumsum([0, *map(len, texts)]), tokens, len(ids))


def compare(name: str, texts: list[list[str]]) -> None:
    dictionary = Dictionary(texts)
    runs = as_runs(texts, dictionary.token2id)
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(runs.counts())
    topics = top_terms(
        NMF(50, init="nndsvd", tol=0.01, random_state=0).fit(weights).components_, 15
    )
    count_windows(topics, as_runs(texts[:1], dictionary.token2id), C_V_WINDOW)  # Compiles.

    started = time.perf_counter()
    ours = count_windows(topics, as_runs(texts, dictionary.token2id), C_V_WINDOW).c_v()
    our_seconds = time.perf_counter() - started

    started = time.perf_counter()
    words = [[dictionary[term] for term in topic] for topic in topics]
    peer = CoherenceModel(topics=words, texts=texts, dictionary=dictionary, topn=15, processes=1)
    theirs = np.array(peer.get_coherence_per_topic())
    their_seconds = time.perf_counter() - started
    print(
        f"{name}: C_V {ours.mean():.4f}, gensim {theirs.mean():.4f}, "
        f"largest gap for a topic {np.abs(ours - theirs).max():.4f}; "
        f"{our_seconds:.3f} s against {their_seconds:.2f} s, "
        f"{their_seconds / our_seconds:.0f} times"
    )


def main() -> None:
    with threadpool_limits(1):
        for name in ("agnews", "yahoo"):
            path = data_folder() / "data" / "paper" / name / "train_texts.txt"
            texts = [line.split() for line in path.read_text("utf-8").splitlines()]
            compare(name, texts)
        # Texts far longer than the window, which none of the benchmarks has.
        compare("yahoo, joined", [list(chain(*texts[i : i + 10])) for i in range(0, 2000, 10)])


if __name__ == "__main__":
    main()
