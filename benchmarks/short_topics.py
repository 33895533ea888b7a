"""Short texts through `topicmill.fit`, with only the number of topics and the seed set.

python -m benchmarks.short_topics FOLDER [CORPUS]... [--peers PYTHON] [--peer-seeds N]

FOLDER keeps each finished run, so that the script resumes if it is stopped.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
import polars as pl

import topicmill
from benchmarks.ecrtm_short import SEEDS, seed_agreement
from benchmarks.name_fit import name_fit
from benchmarks.short_corpora import OUT_OF_SCOPE, TOPICS, short_corpus, short_purity
from topicmill.embeddings.sentences import embed_sentences
from topicmill.store import schemas

PEERS = {"kmeans": "k-means", "bertopic": "BERTopic", "keynmf": "KeyNMF"}
JUDGED_ROWS = 3000


def results(folder: Path, seed: int) -> Path:
    """`folder` has the corpus's name, and its texts."""
    if not (metrics := (kept := folder / f"seed-{seed}") / "metrics.json").exists():
        source, topics = folder / "texts.csv", TOPICS[folder.name]
        model = topicmill.fit(source, topics=topics, settings={"seed": seed})
        schemas.ASSIGNMENTS.write(kept, model.assignments)
        schemas.TOPICS.write(kept, model.topics)
        metrics.write_text(json.dumps(model.edition.verdicts.model.descriptions.metrics))
    return kept


def measure(rows: pl.DataFrame, kept: Path) -> tuple[np.ndarray, dict[str, float]]:
    """A row with no known term has no topic. It counts against "of all" and the sure rows."""
    assigned, labels = schemas.ASSIGNMENTS.read(kept), rows["label"]
    topics, sure = assigned["topic_id"].fill_null(-1).to_numpy(), assigned["sure"].to_numpy()
    names = schemas.TOPICS.read(kept).filter(model="ecrtm").sort("topic_id")["name"].to_list()
    placed = topics >= 0
    is_out = np.array([label == OUT_OF_SCOPE for label in labels.to_list()])
    texts = rows["text"].filter(placed).to_list()
    figures = {
        "purity": short_purity(labels.filter(placed), topics[placed]),
        "of all": short_purity(labels, topics),
        "sure": sure[~is_out].mean(),
        "their purity": short_purity(labels.filter(sure), topics[sure]),
        "name fit": name_fit(texts, topics[placed], names, sample=JUDGED_ROWS),
        "TD": json.loads((kept / "metrics.json").read_bytes())["ecrtm"]["td_strict"],
    }
    return topics, figures | ({"sure of oos": sure[is_out].mean()} if is_out.any() else {})


def peer_topics(python: str, peer: str, folder: Path, seed: int) -> np.ndarray:
    if not (vectors := folder / "vectors.npy").exists():
        np.save(vectors, embed_sentences(pl.read_csv(folder / "texts.csv")["text"].to_list()))
    if not (output := folder / f"{peer}-{seed}.npy").exists():
        script = Path(__file__).with_name("short_peers.py")
        arguments = [peer, folder, TOPICS[folder.name], seed]
        subprocess.run([python, "-P", script, *map(str, arguments)], check=True)
    return np.load(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("corpora", nargs="*", default=list(TOPICS))
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--peer-seeds", type=int, default=len(SEEDS))
    args = parser.parse_args()
    for name in args.corpora:
        rows, folder = short_corpus(name), args.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        rows.select("text").write_csv(folder / "texts.csv")
        runs = [measure(rows, results(folder, seed)) for seed in SEEDS]
        topics, figures = zip(*runs, strict=True)
        means = (f"{key} {np.mean([each[key] for each in figures]):.3f}" for key in figures[0])
        print(name, f"agreement {seed_agreement(topics):.3f}", *means, sep="  ", flush=True)
        for peer, title in PEERS.items() if args.peers else ():
            found = [peer_topics(args.peers, peer, folder, s) for s in SEEDS[: args.peer_seeds]]
            purity = np.mean([short_purity(rows["label"], each) for each in found])
            print(f"  {title}: agreement {seed_agreement(found):.3f}  of all {purity:.3f}")


if __name__ == "__main__":
    main()
