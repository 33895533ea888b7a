"""Short texts through `init` and the stages, with only the number of topics and the seed set.

python -m benchmarks.short_topics FOLDER [CORPUS]... [--peers PYTHON] [--peer-seeds N]

FOLDER keeps the workspaces and each finished run, so that the script resumes if it is stopped.
"""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.ecrtm_short import SEEDS, seed_agreement
from benchmarks.name_fit import name_fit
from benchmarks.short_corpora import OUT_OF_SCOPE, TOPICS, short_corpus, short_purity
from topicmill.embeddings.sentences import open_model
from topicmill.embeddings.vector_cache import VectorCache
from topicmill.pipeline.create import create_workspace
from topicmill.pipeline.execute import run_stage
from topicmill.pipeline.graph import STAGES
from topicmill.settings.params import load_params, override, render
from topicmill.store import schemas
from topicmill.store.paths import METRICS, Workspace

PEERS = {"kmeans": "k-means", "bertopic": "BERTopic", "keynmf": "KeyNMF"}
JUDGED_ROWS = 3000


def workspace_for(folder: Path, name: str) -> Workspace:
    if (root := folder / name / "workspace").exists():
        return Workspace(root)
    root.parent.mkdir(parents=True, exist_ok=True)
    short_corpus(name).select("text").write_csv(source := folder / name / "texts.csv")
    create_workspace(root, str(source), [f"train_ecrtm.topics={TOPICS[name]}"])
    return Workspace(root)


def results(workspace: Workspace, seed: int) -> Path:
    if not (kept := workspace.root.parent / f"seed-{seed}").exists():
        params = override(load_params(workspace.params), [f"seed={seed}"])
        workspace.params.write_text(render(params), encoding="utf-8")
        for stage in STAGES:
            if stage not in ("fit_distributions", "report"):
                run_stage(workspace, stage)
        shutil.copytree(workspace.root / "data/processed", kept)
        shutil.copy(METRICS.path(workspace), kept)
    return kept


def measure(rows: pl.DataFrame, kept: Path, judge: Path) -> tuple[np.ndarray, dict[str, float]]:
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
        "name fit": name_fit(texts, topics[placed], names, cache=judge, sample=JUDGED_ROWS),
        "TD": json.loads(METRICS.path(kept).read_bytes())["ecrtm"]["td_strict"],
    }
    return topics, figures | ({"sure of oos": sure[is_out].mean()} if is_out.any() else {})


def peer_topics(python: str, peer: str, workspace: Workspace, seed: int) -> np.ndarray:
    folder, params = workspace.root.parent, load_params(workspace.params)
    if not (vectors := folder / "vectors.npy").exists():
        texts = pl.read_csv(folder / "texts.csv")["text"].to_list()
        encoder = VectorCache(
            workspace.vector_cache / "passages", open_model(params.embed.sentences)
        )
        np.save(vectors, encoder.encode(texts))
    if not (output := folder / f"{peer}-{seed}.npy").exists():
        script = Path(__file__).with_name("short_peers.py")
        arguments = [peer, folder, params.train_ecrtm.topics, seed]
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
        rows, workspace = short_corpus(name), workspace_for(args.folder, name)
        runs = [measure(rows, results(workspace, s), args.folder / "judge") for s in SEEDS]
        topics, figures = zip(*runs, strict=True)
        means = (f"{key} {np.mean([each[key] for each in figures]):.3f}" for key in figures[0])
        print(name, f"agreement {seed_agreement(topics):.3f}", *means, sep="  ", flush=True)
        for peer, title in PEERS.items() if args.peers else ():
            found = [peer_topics(args.peers, peer, workspace, s) for s in SEEDS[: args.peer_seeds]]
            purity = np.mean([short_purity(rows["label"], each) for each in found])
            print(f"  {title}: agreement {seed_agreement(found):.3f}  of all {purity:.3f}")


if __name__ == "__main__":
    main()
