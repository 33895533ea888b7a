"""The ECRTM paper's tables 2 to 4 and figures 1, 2 and 4, beside the published values.

    python -m benchmarks.paper_tables --output FOLDER

FOLDER gets tables.md and the pictures, and keeps each run, so the command resumes. Start from an
empty one after changing the code.
"""

import argparse
import json
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks import paper_figures
from benchmarks.corpora import PAPER_CORPORA, data_folder, paper_corpus
from benchmarks.published import PUBLISHED
from topicmill.comparison.conclusions import Summary, summarise
from topicmill.comparison.dataset import Dataset
from topicmill.comparison.trial import ABLATIONS, Outcome, Trial, run_trial
from topicmill.core.atomic import write_json
from topicmill.core.tokens import TokenRuns
from topicmill.embeddings.files import read_vectors
from topicmill.embeddings.glove import train_glove
from topicmill.report.comparison import title

CORPORA = {"20ng": "20NG", "imdb": "IMDB", "yahoo": "Yahoo", "agnews": "AG News"}
METRICS = {"c_v": "C_V", "td_strict": "TD", "purity": "Purity", "nmi": "NMI"}
BASELINES = ("lda", "km", "wlda", "etm", "nstm", "wete", "nmf", "ica")
ABLATED_CORPORA = ("20ng", "yahoo")
DRAWN_CORPUS = "20ng"
PAPER_WEIGHTS = {"20ng": 250, "imdb": 100, "yahoo": 60, "agnews": 5}
PARTS = ("baselines", "ecrtm", "ablations", "paper", "picture")
PAPER_EPOCHS, DRAWN_EPOCHS = 500, 100


@dataclass(frozen=True)
class Row:
    name: str
    model: str
    seeds: int
    vectors: str = "pretrained"
    options: dict = field(default_factory=dict)


@cache
def dataset(name: str, vectors: str) -> Dataset:
    corpus = paper_corpus(name)
    counts = sparse.vstack([corpus.train, corpus.test], format="csr")
    rows = np.arange(counts.shape[0])
    tokens = np.repeat(counts.indices, counts.data.astype(int))
    offsets = np.append(0, counts.sum(axis=1).astype(int).cumsum())
    if vectors == "corpus":
        words = train_glove(corpus.train)
    else:
        folder = data_folder() / "data" / "vectors"
        words = read_vectors("glove.6B.50d.subset.txt.gz", corpus.vocabulary, base=folder)
    return Dataset(
        TokenRuns(rows, offsets, tokens, counts.shape[1]),
        ordered=False,
        labels=np.concatenate([corpus.train_labels, corpus.test_labels]),
        held_out=rows >= corpus.train.shape[0],
        words=np.nan_to_num(words),
    )


class Results:
    def __init__(self, folder: Path, topics: int) -> None:
        self.folder, self.topics = folder, topics
        self.rows: dict[str, Row] = {}
        self.runs: dict[tuple[str, str], list[Outcome]] = {}

    def measure(self, row: Row, corpus: str) -> None:
        self.rows[row.name], self.runs[row.name, corpus] = row, []
        for seed in range(row.seeds):
            draw = (corpus, seed) == (DRAWN_CORPUS, 0)
            trial = Trial(row.model, self.topics, seed, row.options, draw=draw)
            words = [corpus, row.model, row.vectors, self.topics, seed, *row.options.values()]
            path = self.folder / "runs" / f"{'-'.join(map(str, words))}.json"
            if not path.exists():
                outcome = run_trial(dataset(corpus, row.vectors), trial)
                write_json(path, asdict(outcome))
                print(path.stem, {k: round(v, 3) for k, v in outcome.scores.items()}, flush=True)
            self.runs[row.name, corpus].append(Outcome(**json.loads(path.read_bytes())))

    def summaries(self, names: list[str], reference: str) -> dict[tuple[str, str, str], Summary]:
        """By row, corpus and metric."""
        found = {}
        for corpus in CORPORA:
            grid = {
                (name, self.topics): [outcome.scores for outcome in self.runs[name, corpus]]
                for name in names
                if (name, corpus) in self.runs
            }
            found |= {(s.model, corpus, s.metric): s for s in summarise(grid, reference)}
        return found

    def table(self, names: list[str], reference: str, corpora: tuple, metrics: tuple) -> str:
        """Ours and the published value never share a column."""
        cells = self.summaries(names, reference)
        columns = [(corpus, metric) for corpus in corpora for metric in metrics]
        lines = [
            ["Model", *(h for c, m in columns for h in (f"{CORPORA[c]} {METRICS[m]}", "paper"))],
            ["---", *["--:"] * 2 * len(columns)],
        ]
        for name in names:
            if any((name, *column) in cells for column in columns):
                ours = [format_summary(cells.get((name, *column))) for column in columns]
                theirs = [self.published(self.rows[name].model, *column) for column in columns]
                lines.append(
                    [name, *(text for pair in zip(ours, theirs, strict=True) for text in pair)]
                )
        return markdown(lines)

    def published(self, model: str, corpus: str, metric: str) -> str:
        if model in ("nmf", "ica"):
            return ""
        value = PUBLISHED.get((model, corpus, self.topics, metric))
        return "n/a" if value is None else decimal(value)

    def protocol(self) -> str:
        lines = [["Model", "Seeds", "Word vectors", *(f"Epochs, {c}" for c in CORPORA.values())]]
        lines.append(["---", "--:", "---", *["--:"] * len(CORPORA)])
        for name, row in self.rows.items():
            firsts = [self.runs.get((name, corpus), [None])[0] for corpus in CORPORA]
            vectors = row.vectors if any(run and run.geometry for run in firsts) else "none"
            epochs = [str((run and run.epochs) or "–") for run in firsts]
            lines.append([name, str(row.seeds), vectors, *epochs])
        return markdown(lines)


def decimal(value: float) -> str:
    return f"{value:.3f}".replace("0.", ".", 1)


def format_summary(cell: Summary | None) -> str:
    if cell is None:
        return "–"
    spread = "" if cell.sd is None else f"±{decimal(cell.sd)}"
    mark = ("†" if cell.difference > 0 else "‡") if cell.significant else ""
    return decimal(cell.mean) + spread + mark


def markdown(lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def recipe(corpus: str, epochs: int) -> dict:
    return {"preset": "paper", "epochs": epochs, "ecr_weight": PAPER_WEIGHTS[corpus]}


def paper_rows(corpus: str) -> list[Row]:
    options = recipe(corpus, PAPER_EPOCHS)
    return [Row(f"{title(m)}, paper preset", m, 1, options=options) for m in ("no_ecr", "ecrtm")]


def picture_rows() -> list[Row]:
    """Figure 2: the recipe's regularisers, and its other values of ε."""
    options = recipe(DRAWN_CORPUS, DRAWN_EPOCHS)
    rows = [
        Row(f"{title(m)}, {DRAWN_EPOCHS} epochs", m, 1, options=options)
        for m in (*ABLATIONS, "ecrtm")
    ]
    return rows + [
        Row(f"ECR, ε = {epsilon}", "ecrtm", 1, options=options | {"epsilon": epsilon})
        for epsilon in (1, 0.1)
    ]


def main(args: argparse.Namespace) -> None:
    ours = Row("ECRTM, corpus vectors", "ecrtm", args.seeds, "corpus")
    baselines = [Row(title(model), model, args.baseline_seeds) for model in BASELINES]
    baselines.append(Row("ETM, corpus vectors", "etm", args.baseline_seeds, "corpus"))
    main_rows = [Row("ECRTM", "ecrtm", args.seeds), ours]
    ablations = [Row(title(model), model, args.seeds, "corpus") for model in ABLATIONS]

    results = Results(args.output, args.topics)
    for part in args.parts:
        for corpus in args.corpora:
            rows = {"baselines": baselines, "ecrtm": main_rows, "paper": paper_rows(corpus)}
            if corpus in ABLATED_CORPORA:
                rows["ablations"] = [*ablations, ours]
            if corpus == DRAWN_CORPUS:
                rows["picture"] = picture_rows()
            for row in rows.get(part, ()):
                results.measure(row, corpus)

    compared = [row.name for row in baselines + main_rows]
    ablated = [row.name for row in (*ablations, ours)]
    as_published = [row.name for row in paper_rows(DRAWN_CORPUS)]
    sections = []
    for heading, metrics in (
        ("Table 2: topic quality", ("c_v", "td_strict")),
        ("Table 3: document clustering", ("purity", "nmi")),
    ):
        sections.append(f"### {heading}, K = {args.topics}")
        for pair in (PAPER_CORPORA[:2], PAPER_CORPORA[2:]):
            sections.append(results.table(compared, "ECRTM", pair, metrics))
    sections.append("### Table 4: ablations")
    for corpus in CORPORA:
        metrics = ("purity", "nmi", "c_v", "td_strict")
        sections.append(results.table(ablated + as_published, ours.name, (corpus,), metrics))
    sections += ["### Seeds, vectors and epochs", results.protocol()]
    (args.output / "tables.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    print("\n\n".join(sections))

    drawn = {n: runs[0].geometry for (n, c), runs in results.runs.items() if c == DRAWN_CORPUS}
    collapse = ["ETM", "NSTM", "WeTe", "ECRTM"]
    for file, names, with_sizes in (
        ("collapse.png", collapse, False),
        ("regularisers.png", [row.name for row in picture_rows()], True),
    ):
        if all(name in drawn for name in names):
            paper_figures.maps({n: drawn[n] for n in names}, args.output / file, with_sizes)
    scores = results.summaries(compared, "ECRTM")
    paper_figures.classification(scores, compared, CORPORA, args.output / "classification.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--output", required=True, type=Path)
    parser.add_argument("--topics", type=int, default=50, help="the paper has 50 and 100")
    parser.add_argument("--seeds", type=int, default=3, help="for ECRTM and its ablations")
    parser.add_argument("--baseline-seeds", type=int, default=3)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    main(parser.parse_args())
