"""Purity, one-to-one accuracy and NMI of intents, through `topicmill.fit`.

python -m benchmarks.intents [CORPUS]... [--half 1|2] [--sentences MODEL] [--seeds 0 1]

Try a change on half 1 of the shuffled rows, and report half 2. Each is fitted alone.
Out-of-scope rows are fitted and not judged. A row without a topic is a miss.
"""

import argparse

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

import topicmill
from benchmarks.mentions import tell
from benchmarks.refresh_support import QUICK_ICA
from benchmarks.short_corpora import OUT_OF_SCOPE, TOPICS, short_corpus, short_purity
from topicmill.evaluation.clustering import nmi


def figures(labels: pl.Series, topics: np.ndarray) -> dict[str, float]:
    is_judged = (labels != OUT_OF_SCOPE).to_numpy()
    known, found = labels.to_numpy()[is_judged], topics[is_judged]
    table = contingency_matrix(known[found >= 0], found[found >= 0])
    return {
        "purity": short_purity(labels, topics),
        "accuracy": table[linear_sum_assignment(table, maximize=True)].sum() / len(known),
        "NMI": nmi(known, found),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["banking77", "clinc150"])
    parser.add_argument("--half", type=int, choices=(1, 2), help="without it, all the rows")
    parser.add_argument("--sentences", metavar="MODEL", help="as embed.sentences")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    args = parser.parse_args()
    settings = {"sentiment.enabled": False, "report.mask_personal_data": False, **QUICK_ICA}
    settings |= {"embed.sentences": args.sentences} if args.sentences else {}
    for name in args.corpora:
        rows, runs = short_corpus(name).sample(fraction=1, shuffle=True, seed=0), []
        rows = rows[args.half - 1 :: 2] if args.half else rows
        for seed in args.seeds:
            model = topicmill.fit(
                rows["text"], topics=TOPICS[name], settings=settings | {"seed": seed}
            )
            runs.append(
                figures(rows["label"], model.assignments["topic_id"].fill_null(-1).to_numpy())
            )
        tell(name, runs)


if __name__ == "__main__":
    main()
