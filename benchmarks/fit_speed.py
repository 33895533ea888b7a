"""banking77 from text to topics, beside BERTopic with the same sentence model.

python -m benchmarks.fit_speed --peers PYTHON [--rounds N]

Whole processes are timed, with their imports and their encoding. They take turns, and the first
round does not count. `fit` has its defaults, so it also fits ICA and names the topics.
"""

import argparse
import sys
import time

import numpy as np

from benchmarks.ica_common import run_peer
from benchmarks.short_corpora import TOPICS, short_corpus, short_purity
from topicmill.embeddings.sentences import open_model

BERTOPIC = """
from bertopic import BERTopic
model = BERTopic(embedding_model=str(data["model"]), nr_topics=int(data["topics"]) + 1)
result = [int(topic) for topic in model.fit_transform(data["texts"].tolist())[0]]
"""
OURS = """
import topicmill
model = topicmill.fit(data["texts"].tolist(), topics=int(data["topics"]))
result = model.assignments["topic_id"].fill_null(-1).to_list()
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", required=True)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    rows = short_corpus("banking77")
    given = {"texts": rows["text"].to_list(), "topics": TOPICS["banking77"]}
    runs = {"BERTopic": (args.peers, BERTOPIC), "topicmill": (sys.executable, OURS)}
    figures: dict[str, list] = {name: [] for name in runs}
    for _ in range(args.rounds + 1):
        for name, (python, code) in runs.items():
            started = time.perf_counter()
            topics = np.array(run_peer(python, code, model=str(open_model().folder), **given))
            seconds = time.perf_counter() - started
            figures[name].append((seconds, short_purity(rows["label"], topics)))
    theirs = np.median(figures["BERTopic"][1:], axis=0)[0]
    for name, rounds in figures.items():
        seconds, purity = np.median(rounds[1:], axis=0)
        print(f"{name}: {seconds:.1f} s, {theirs / seconds:.2f} times as fast, purity {purity:.3f}")


if __name__ == "__main__":
    main()
