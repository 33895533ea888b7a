"""What choosing a topic's terms for their NPMI would gain, on the same rows and on others.

python -m benchmarks.term_choice [CORPUS]...

Each term in turn gives way to the unused one that best joins use in the topic's rows with NPMI
beside its other terms. For the other rows, the NPMI that guides this comes from half of the texts.
"""

import argparse
from dataclasses import replace

import numpy as np
from scipy import sparse

import topicmill
from benchmarks.mentions import CODED_TOPICS, corpus
from benchmarks.refresh_support import QUICK_ICA
from benchmarks.short_corpora import TOPICS
from topicmill.ecrtm.clusters import membership
from topicmill.evaluation.coherence import npmi
from topicmill.evaluation.diversity import top_terms
from topicmill.model.reading import Reading

TERMS, CANDIDATES, ROUNDS, NPMI_WEIGHT = 10, 80, 6, 12


def pair_scores(has: sparse.csr_array) -> np.ndarray:
    together = (has.T @ has).toarray() / has.shape[0] + 1e-12
    return np.log(together / np.outer(*[together.diagonal()] * 2)) / -np.log(together)


def chosen(top: np.ndarray, use: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    top, candidates = top.copy(), top_terms(use, CANDIDATES)
    for topic, place in [*np.ndindex(top.shape)] * ROUNDS:
        own = np.append(np.setdiff1d(candidates[topic], top), top[topic, place])
        beside = pairs[np.ix_(own, np.delete(top[topic], place))].mean(axis=1)
        top[topic, place] = own[(np.log(use[topic, own] + 1e-9) + NPMI_WEIGHT * beside).argmax()]
    return top


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["headlines", "patient_comments"])
    settings = {"sentiment.enabled": False, "report.mask_personal_data": False, **QUICK_ICA}
    for name in parser.parse_args().corpora:
        topics = TOPICS.get(name, CODED_TOPICS)
        model = topicmill.fit(corpus(name)["text"], topics=topics, settings=settings)
        verdicts = model.edition.verdicts
        passages = verdicts.reading.sample(verdicts.passages)
        main_topics = model.ecrtm.transform(passages.counts, passages.vectors).argmax(axis=1)
        uses = (membership(main_topics, topics) @ (passages.counts > 0)).toarray()
        use = uses * np.sqrt(uses / (uses.sum(axis=0) + 1))
        whole = Reading(verdicts.corpus, replace(model.preprocessor, by_clause=False))
        has = (whole.sample(whole.places()).counts > 0).astype(np.float32)
        today = top_terms(model.ecrtm.components_, TERMS)
        for rows, guide, judge in (("the same", has, has), ("other", has[::2], has[1::2])):
            lists = today, chosen(today, use, pair_scores(guide))
            scores = [npmi(each, judge).mean() for each in lists]
            print(f"{name}, on {rows} rows: today's {scores[0]:.3f}, chosen {scores[1]:.3f}")


if __name__ == "__main__":
    main()
