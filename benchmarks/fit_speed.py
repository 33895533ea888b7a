"""From the input to the topics, beside an earlier commit and beside BERTopic.

python -m benchmarks.fit_speed --against COMMIT --peers PYTHON [--repeats N]

Each run has a process of its own, and they take turns. The first round does not count.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.corpora import paper_corpus
from benchmarks.ica_common import run_peer
from benchmarks.refresh_speed import CHECKOUT, unpack
from benchmarks.short_corpora import TOPICS, short_corpus, short_purity
from topicmill.embeddings.sentences import open_model

COUNTS = """
import sys, time
sys.path.insert(0, str(data["package"]))
from scipy import sparse
from topicmill import ECRTM
counts = sparse.csr_array((data["values"], data["columns"], data["starts"]))
ECRTM(5, epochs=1, device="cpu").fit(counts[:300])
started = time.perf_counter()
ECRTM(50, device="cpu", random_state=0).fit(counts)
result = time.perf_counter() - started
"""
BERTOPIC = """
from bertopic import BERTopic
model = BERTopic(embedding_model=str(data["model"]), nr_topics=int(data["topics"]) + 1)
result = [int(topic) for topic in model.fit_transform(data["texts"].tolist())[0]]
"""
OURS = """
import sys, polars
sys.path.insert(0, str(data["checkout"]))
from benchmarks.stages import train
settings = {"train_ecrtm.topics": int(data["topics"]), "embed.sentences": str(data["model"])}
rows = polars.DataFrame({"text": data["texts"]})
model = train(rows, settings | {"embed.static": str(data["static"]) == "true"})
result = model.assignments["topic_id"].fill_null(-1).to_list()
"""


def from_counts(against: str, repeats: int) -> None:
    counts = paper_corpus("20ng").train
    arrays = {"values": counts.data, "columns": counts.indices, "starts": counts.indptr}
    with tempfile.TemporaryDirectory() as folder:
        versions = unpack(against, Path(folder)), CHECKOUT / "src"
        rounds = [
            [run_peer(sys.executable, COUNTS, package=str(code), **arrays) for code in versions]
            for _ in range(repeats + 1)
        ]
    before, now = map(median, zip(*rounds[1:], strict=True))
    print(f"20NG from counts: {before:.2f} s at {against}, {now:.2f} s now: {before / now:.2f}")


def from_text(peers: str, repeats: int) -> None:
    """Whole processes are timed, with their imports and their encoding."""
    rows = short_corpus("banking77")
    given = {"texts": rows["text"].to_list(), "topics": TOPICS["banking77"]}
    given |= {"model": str(open_model().folder), "checkout": str(CHECKOUT)}
    runs = {"BERTopic": (peers, BERTOPIC, ""), "topicmill": (sys.executable, OURS, "false")}
    runs["topicmill, static"] = sys.executable, OURS, "true"
    figures: dict[str, list] = {name: [] for name in runs}
    for _ in range(repeats + 1):
        for name, (python, code, static) in runs.items():
            started = time.perf_counter()
            topics = np.array(run_peer(python, code, static=static, **given))
            seconds = time.perf_counter() - started
            figures[name].append((seconds, short_purity(rows["label"], topics)))
    theirs = np.median(figures["BERTopic"][1:], axis=0)[0]
    for name, rounds in figures.items():
        seconds, purity = np.median(rounds[1:], axis=0)
        print(f"banking77, {name}: {seconds:.1f} s ({theirs / seconds:.2f}), purity {purity:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT")
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.against:
        from_counts(args.against, args.repeats)
    if args.peers:
        from_text(args.peers, args.repeats)
