"""All the gate's checks of one refresh, in the order in which they can be made."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from topicmill.model.corpus import Corpus
from topicmill.releases import gate
from topicmill.releases.files import Listed
from topicmill.releases.gate import Check
from topicmill.releases.intake import Finding, Intake, Published
from topicmill.settings.sections import GateSettings
from topicmill.text.preprocessor import Preprocessor


class Judge:
    """Each method gives its checks. `measures` and `files` fill as they are called."""

    def __init__(
        self,
        corpus: Corpus,
        limits: GateSettings,
        before: Published | None,
        listed: Listed | None = None,
        accept: Sequence[str] = (),
    ) -> None:
        self._limits, self._before = limits, before
        self.intake = Intake(corpus, limits, before, listed, accept)
        self.measures: dict[str, Any] = gate.measure_rows(corpus.rows)
        self.findings: list[Finding] = self.intake.check_files()
        self.files = pl.DataFrame()

    def check_source(self) -> list[Check]:
        checks: list[Check] = [*self.findings]
        if self._before:
            counts = self.intake.without_accepted(self.measures, self._before.measures)
            checks += gate.check_rows(*counts, self._limits)
        return self._with_files(checks)

    def check_texts(self, preprocessor: Preprocessor) -> list[Check]:
        """Before any training. `preprocessor` is today's."""
        if not self._before:
            return []
        checks = [*self.intake.check_words(), *self.intake.check_floods(preprocessor)]
        self.findings += [check for check in checks if isinstance(check, Finding)]
        return self._with_files(checks)

    def check_model(self, vitals: gate.Vitals, preprocessor: Preprocessor) -> list[Check]:
        self.files, usual = self.intake.measure(preprocessor, vitals.rarest_terms, self.findings)
        self.measures |= usual | vitals.measures
        checks = list(gate.check_collapse(self.measures, self._limits))
        if self._before:
            checks += gate.check_quality(self.measures, self._before.measures, self._limits)
        return self._with_files(checks)

    def _with_files(self, checks: Sequence[Check]) -> list[Check]:
        return [
            c if c.passed or c.files else replace(c, files=self.intake.concerned(c)) for c in checks
        ]
