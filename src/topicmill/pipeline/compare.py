"""A comparison of models on a workspace whose pipeline is up to date: its tables and its page."""

import shutil
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.comparison.conclusions import Scores, score_seeds, suggest_topics, summarise
from topicmill.comparison.plan import make_plan, read_dataset
from topicmill.comparison.store import TrialStore
from topicmill.comparison.trial import Outcome, Trial
from topicmill.core.atomic import write_text
from topicmill.errors import InputError
from topicmill.evaluation.stability import stability
from topicmill.model.reference import count_reference
from topicmill.model.verdicts import Verdicts
from topicmill.report.comparison import Findings, describe, render_comparison
from topicmill.settings.params import Params
from topicmill.store import comparisons as tables
from topicmill.store.models import load_assigned
from topicmill.store.parts import open_corpus
from topicmill.store.paths import Workspace
from topicmill.store.schemas import TOPICS
from topicmill.store.tables import Table

Cell = tuple[str, int]
Finished = list[tuple[Trial, Outcome]]


class Comparison:
    """Run `pending` through `store`, then `write`."""

    def __init__(self, workspace: Workspace, params: Params) -> None:
        self.workspace, self.params = workspace, params
        self.plan = make_plan(params)
        self.model = load_assigned(workspace)
        with open_corpus(workspace) as corpus:
            self.dataset = read_dataset(verdicts := Verdicts(self.model, corpus), params)
        self._masks = verdicts.masks(params.report.mask_personal_data)
        self.terms = np.array(self.model.preprocessor.vocabulary, dtype=object)
        self.store = TrialStore(workspace.cache / "compare", self.dataset)
        self.pending = [(name, t) for name, t in self.plan.trials if not self.store.find(t)]

    def write(self, refusals: list[str]) -> str:
        """Write reports/compare/, and return the conclusions as text for a terminal."""
        grid = {cell: runs for cell, ts in self.plan.grid.items() if (runs := self._finished(ts))}
        if not grid:
            raise InputError(f"No model could be fitted. Check compare.topics.\n{refusals[0]}")
        scores = self._scores(grid)
        summaries = summarise(scores, self.plan.reference)
        suggestion = suggest_topics(summaries, self.plan.reference)
        stable = self._stability()

        self._write_runs(grid, scores)
        best = suggestion and (self.plan.reference, suggestion.topics)
        rows = [asdict(row) | {"suggested": (row.model, row.topics) == best} for row in summaries]
        self._write_table(tables.SUMMARY, rows)
        self._write_table(tables.STABILITY, stable)

        mask = self._masks.terms
        sizes = {"ecrtm": self.params.train_ecrtm.topics, "ica": self.params.train_ica.components}
        findings = Findings(
            summaries=summaries,
            reference=self.plan.reference,
            suggestion=suggestion,
            shown_topics=self.plan.shown_topics,
            first_runs={cell: runs[0][1] for cell, runs in grid.items()},
            seconds={cell: fmean(o.seconds for _, o in runs) for cell, runs in grid.items()},
            current_sizes=sizes,
            terms=np.array(mask(self.terms.tolist()), dtype=object),
            stability=[row | {"terms": mask(row["terms"])} for row in stable],
            refusals=refusals,
            documents=len(self.dataset.labels),
        )
        page = self.workspace.comparison / "index.html"
        write_text(page, render_comparison(findings))
        for folder in self.store.outdated():
            shutil.rmtree(folder)
        return f"{describe(findings)}\nComparison: {page}"

    def _finished(self, trials: list[Trial]) -> Finished:
        return [(trial, outcome) for trial in trials if (outcome := self.store.find(trial))]

    def _scores(self, grid: dict[Cell, Finished]) -> dict[Cell, list[Scores]]:
        scores = {
            cell: score_seeds([outcome for _, outcome in runs]) for cell, runs in grid.items()
        }
        outcomes = [outcome for runs in grid.values() for _, outcome in runs]
        tops = {str(place): np.array(outcome.top_terms) for place, outcome in enumerate(outcomes)}
        counted = count_reference(self.workspace.root, self.params, self.model.preprocessor, tops)
        for place, row in enumerate(row for rows in scores.values() for row in rows):
            if reference := counted.get(str(place)):
                row |= reference.reference_metrics()
        return scores

    def _stability(self) -> list[dict[str, Any]]:
        index = {term: place for place, term in enumerate(self.terms)}
        digests = tables.model_digests(self.workspace)
        rows = []
        for model, trials in self.plan.reruns.items():
            if reruns := [outcome.top_terms for _, outcome in self._finished(trials)]:
                topics = TOPICS.read(self.workspace).filter(model=model)
                top = [[index[term] for term in terms] for terms in topics["terms"]]
                rows += topics.with_columns(
                    stability=stability(top, reruns),
                    seeds=len(reruns),
                    model_sha256=pl.lit(digests[model]),
                ).to_dicts()
        return rows

    def _write_runs(self, grid: dict[Cell, Finished], scores: dict[Cell, list[Scores]]) -> None:
        runs, topics = [], []
        for (name, count), finished in grid.items():
            for (trial, outcome), row in zip(finished, scores[name, count], strict=True):
                key = {"model": name, "topics": count, "seed": trial.seed}
                runs.append(key | row | {"epochs": outcome.epochs})
                sizes = outcome.geometry["cluster_sizes"] if outcome.geometry else [None] * count
                topics += [
                    key | {"terms": self.terms[top].tolist(), "cluster_size": size}
                    for top, size in zip(outcome.top_terms, sizes, strict=True)
                ]
        self._write_table(tables.RUNS, runs)
        self._write_table(tables.RUN_TOPICS, topics)

    def _write_table(self, table: Table, rows: list[dict[str, Any]]) -> None:
        table.write(self.workspace.comparison, pa.Table.from_pylist(rows, table.schema))
