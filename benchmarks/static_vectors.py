"""What `embed.static` saves in time and costs in purity, on banking77 with 77 topics."""

import time
from dataclasses import replace

from benchmarks.short_corpora import TOPICS, short_corpus, short_purity
from benchmarks.stages import train
from topicmill.embeddings.sentences import open_model

TIMED = 1000


def main() -> None:
    rows = short_corpus("banking77")
    texts = rows["text"].sample(TIMED, seed=0).to_list()
    for static in (True, False):
        settings = {"train_ecrtm.topics": TOPICS["banking77"], "embed.static": static}
        topics = train(rows, settings).assignments["topic_id"]
        purity = short_purity(rows["label"], topics.fill_null(-1).to_numpy())
        # The model is loaded by now, and has met the corpus's word pieces.
        started = time.perf_counter()
        replace(open_model(), static=static, int8=True).encode(texts)
        rate = TIMED / (time.perf_counter() - started)
        print(f"static {static}: purity {purity:.3f}, {rate:,.0f} texts a second", flush=True)


if __name__ == "__main__":
    main()
