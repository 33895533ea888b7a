"""Tracked topics and corrections against known intents, through `init` and the stages.

python -m benchmarks.curation_quality FOLDER [codebook] [single] [corrections] [--counts-alone]

FOLDER keeps the workspaces, and so their sentence vectors.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.short_corpora import OUT_OF_SCOPE, short_corpus
from topicmill.model.registry import GuidedIds
from topicmill.pipeline.create import create_workspace
from topicmill.pipeline.execute import run_stage
from topicmill.pipeline.graph import STAGES
from topicmill.settings.params import load_params, override, render
from topicmill.store.paths import CURATION, Workspace
from topicmill.store.schemas import MAIN_TOPICS

FOUND, EXAMPLES, SINGLES, CORRECTIONS, SEED = 20, 3, 20, 100, 7
_TRAINING = STAGES[: STAGES.index("assign") + 1]
_EDITING = ("survey", "curate", "assign")


class Trial:
    def __init__(self, folder: Path, corpus: str, counts_alone: bool) -> None:
        self.rows = short_corpus(corpus).with_columns(pl.col("label").str.replace_all("_", " "))
        self.rows = self.rows.with_row_index("row")
        self.intents = sorted(set(self.rows["label"]) - {OUT_OF_SCOPE})
        root = folder / (corpus + "-counts" * counts_alone)
        if not root.exists():
            folder.mkdir(parents=True, exist_ok=True)
            self.rows.select("text").write_csv(source := folder / f"{corpus}.csv")
            settings = [f"train_ecrtm.topics={FOUND}", *["embed.sentences="] * counts_alone]
            settings += ["train_ica.solver=fastica", "train_ica.components=2"]
            create_workspace(root, str(source), settings)
        self.workspace = Workspace(root)

    def find(self, topics: int) -> None:
        params = override(load_params(self.workspace.params), [f"train_ecrtm.topics={topics}"])
        self.workspace.params.write_text(render(params), encoding="utf-8")

    def track(self, intents: list[str], number: int) -> dict[str, list[str]]:
        shuffled = self.rows.sample(fraction=1, shuffle=True, seed=SEED)
        return {name: shuffled.filter(label=name)["text"][:number].to_list() for name in intents}

    def run(self, stages: tuple[str, ...], **edits: object) -> pl.DataFrame:
        """The rows that are no example, with their topics, and the tracked `name` of each."""
        CURATION.path(self.workspace).write_text(json.dumps(edits), encoding="utf-8")
        for stage in stages:
            if stage != "fit_distributions":
                run_stage(self.workspace, stage)
        names = {i: name for name, i in GuidedIds.load(self.workspace).tracked.items()}
        name = pl.col("topic_id").replace_strict(names, default="", return_dtype=pl.String)
        rows = self.rows.hstack(MAIN_TOPICS.read(self.workspace)).with_columns(name=name)
        shown = [text for texts in edits.get("track", {}).values() for text in texts]
        return rows.filter(~pl.col("text").is_in(shown))


def codebook(trial: Trial, number: int) -> str:
    rows = trial.run(_TRAINING, track=trial.track(trial.intents, number))
    inside, outside = rows.filter(pl.col("label") != OUT_OF_SCOPE), rows.filter(label=OUT_OF_SCOPE)
    right = inside["name"] == inside["label"]
    figures = f"right {right.mean():.3f}  sure {inside['sure'].mean():.3f}"
    figures += f"  right of the sure {right.filter(inside['sure']).mean():.3f}"
    return figures + (f"  sure of oos {outside['sure'].mean():.3f}" if outside.height else "")


def single(trial: Trial) -> str:
    trial.run(_TRAINING)
    scores, sizes = [], []
    for intent in (
        np.random.default_rng(SEED).choice(trial.intents, SINGLES, replace=False).tolist()
    ):
        rows = trial.run(_EDITING, track=trial.track([intent], EXAMPLES))
        taken, wanted = rows["name"] == intent, rows["label"] == intent
        scores.append(2 * (taken & wanted).sum() / (taken.sum() + wanted.sum()))
        sizes.append(taken.sum())
    return f"mean F1 {np.mean(scores):.3f}  least F1 {min(scores):.3f}  fewest rows {min(sizes)}"


def corrections(trial: Trial, track: dict[str, list[str]]) -> str:
    """A found topic stands for its commonest intent, and a tracked one for its own."""
    rows = trial.run(_TRAINING, track=track)
    tally = rows.drop_nulls("topic_id").group_by("topic_id", "name", "label").len()
    tally = tally.sort("len", "label", descending=True).unique("topic_id", keep="first")
    tally = tally.with_columns(label="name").filter(pl.col("label") != "") if track else tally
    meanings = dict(tally["topic_id", "label"].rows())
    homes = dict(tally.sort("len", "topic_id")["label", "topic_id"].rows())
    is_right = pl.col("topic_id").replace_strict(meanings, default="") == pl.col("label")
    wrong = rows.filter(~is_right, pl.col("label").is_in(homes)).sample(CORRECTIONS, seed=SEED)
    edits = {doc_id: homes[label] for doc_id, label in wrong["doc_id", "label"].rows()}
    after = trial.run(_EDITING, track=track, corrections=edits)
    own = pl.col("doc_id").is_in(edits)
    was, now = (each.filter(~own).select(is_right).to_series() for each in (rows, after))
    return (
        f"{after.filter(own, is_right).height} stay; of the others, {(now & ~was).sum()} are "
        f"mended and {(was & ~now).sum()} spoilt: {now.sum() - was.sum():+} net"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", default=["codebook", "single", "corrections"])
    parser.add_argument("--counts-alone", action="store_true")
    args = parser.parse_args()
    banking = Trial(args.folder, "banking77", args.counts_alone)
    if "codebook" in args.parts:
        print("banking77, names:", codebook(banking, 0), flush=True)
        print("banking77, examples:", codebook(banking, EXAMPLES), flush=True)
        clinc = Trial(args.folder, "clinc150", args.counts_alone)
        print("clinc150, examples:", codebook(clinc, EXAMPLES), flush=True)
    if "single" in args.parts:
        print("banking77, one intent:", single(banking), flush=True)
    if "corrections" in args.parts:
        for topics in (len(banking.intents), FOUND):
            banking.find(topics)
            print(f"corrections, {topics} found topics:", corrections(banking, {}), flush=True)
        for number in (0, EXAMPLES):
            track = banking.track(banking.intents, number)
            print(f"corrections, {number} examples:", corrections(banking, track), flush=True)


if __name__ == "__main__":
    main()
