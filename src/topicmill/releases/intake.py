"""Judging each new or changed file by itself, so that a large corpus cannot hide a bad export.

A file is refused, with this `cause`, if it:

- `unreadable_file`: is garbage, or lacks a column. Where most documents are whole files, that is
  only an alert, `unreadable_documents`.
- `unreadable_jump`: has too many unreadable or blank rows.
- `cut_off`: ends in a damaged row, unlike earlier files.
- `emptied_file`, `document_loss`: lost all its rows, or too many, to no other file.
- `length_fall`, `known_words_fall`: has far shorter texts, or too many unknown words.
- `swapped_columns`: has labels that were groups, or the reverse.
- `template_share`: has 50 or more texts in new templates, and too large a share of them.

It gets an alert if it has any `unreadable_rows`, is new and an `empty_file`, has `repeated_texts`,
has `no_label`, `no_group` or `no_date`, lacks the usual last line end, or has under half the rows
of the smallest.

Lengths, columns and words need 20 rows to refuse. A file that was cut exactly at a line's end
cannot be told from a whole one, nor can one in an archive or bucket that was cut in its last cell.
The first refresh refuses no file, since it has nothing to keep instead. An accepted file is not
refused again until it changes.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from topicmill.errors import InputError
from topicmill.model.corpus import Corpus
from topicmill.model.sample import as_runs
from topicmill.releases import floods
from topicmill.releases.files import Listed, describe_files, ending_of, read_rows, tally
from topicmill.releases.gate import LEAST_BAD_ROWS, LEAST_NEW_WORDS, Check, Measures, some_of
from topicmill.releases.table_faults import LEAST_ROWS, Record, Usual, mean
from topicmill.settings.sections import GateSettings
from topicmill.text.preprocessor import Preprocessor

_TEXTS_PER_FILE = 500
_LEAST_FLOOD = 50


@dataclass(frozen=True)
class Finding(Check):
    """About its `files` alone. One that passed, or was accepted or forced, becomes an alert."""

    left_out: int | None = None

    def as_alert(self, release: str) -> Record:
        # It brings SciPy's statistics, which a refresh with nothing new should not wait for.
        from topicmill.analysis.alerts import Alert

        alert = asdict(Alert("file", None, some_of(self.files), [], "file", self.finding))
        facts = {"files": list(self.files), "cause": self.name, "left_out": self.left_out}
        return alert | facts | {"accepted": self.accepted, "release": release}


class Published(NamedTuple):
    """What the gate knows of the current release. Its `rows` have `doc_id` and `text_hash`."""

    measures: Measures
    files: pl.DataFrame
    rows: pl.DataFrame
    preprocessor: Preprocessor


class Intake:
    """The source's files beside the release's. With no release, a finding refuses nothing."""

    def __init__(
        self,
        corpus: Corpus,
        limits: GateSettings,
        release: Published | None,
        listed: Listed | None,
        accept: Sequence[str] = (),
    ) -> None:
        self._corpus, self._limits, self._release = corpus, limits, release
        self.rows = read_rows(corpus, release.rows if release else None)
        self.files = describe_files(self.rows, listed)
        if release and release.files.height:
            self.before = release.files
        else:
            self.before = tally(self.rows.filter(~pl.col("new")))
        self.accepted = _matches(accept, {*self.files["file"], *self.before["file"]})
        # An unreadable file is the same one row, whatever has been put in its place.
        both = self.files.join(self.before, "file", suffix="_before")
        changed = both.filter(pl.col("digest") != pl.col("digest_before"))["file"].implode()
        whole_file = pl.col("source_row").is_null() & pl.col("problem").is_not_null()
        self.incoming = self.rows.filter(pl.col("new") | whole_file & pl.col("file").is_in(changed))
        self._usual = self.before.filter("is_table", ~pl.col("accepted"))

    def check_files(self) -> list[Finding]:
        """All that can be told once the source is read."""
        records = {file["file"]: file for file in self.files.to_dicts()}
        earlier = {file["file"]: file for file in self.before.to_dicts()}
        found, lone = [], []
        of_tables = 2 * self.rows["source_row"].count() > self.rows.height
        bad_share = float(self.before["without_text"].sum()) / int(self.before["rows"].sum() or 1)
        kept = self.rows.filter(~pl.col("new"), ~pl.col("bad"))
        usual = Usual(self._usual.to_dicts(), bad_share, kept, self._limits)
        suspects = self.incoming.filter(pl.col("bad") | pl.col("source_row").is_not_null())
        for (name,), rows in suspects.group_by("file", maintain_order=True):
            record, was = records[name], earlier.get(name)
            if record["is_table"]:
                found += [
                    Finding(cause, not refuses, f"{name} {text}.", (name,), left_out=left_out)
                    for cause, text, refuses, left_out in usual.faults(record, rows, not was)
                ]
            elif rows["problem"][0] and (of_tables or (was and was["is_table"])):
                text = f"{name} cannot be read, so all its rows are left out: {rows['problem'][0]}."
                found.append(Finding("unreadable_file", False, text, (name,)))
            else:
                lone.append((name, rows["problem"][0] or "it has no text"))
        if lone:
            causes = some_of([f"{name} ({cause})" for name, cause in lone])
            text, names = f"Left out, as no text could be read: {causes}.", tuple(dict(lone))
            found.append(Finding("unreadable_documents", True, text, names, left_out=len(lone)))
        return self._settle([*found, *self._check_losses(records, earlier)])

    def check_words(self) -> list[Check]:
        """By the release's vocabulary, since enough noise works its way into a new one."""
        assert self._release
        before, fall = self._release.measures["known_words"], self._limits.known_words_fall
        rows = self.incoming.filter(
            ~pl.col("bad"), ~pl.col("text_hash").is_in(self._release.rows["text_hash"].implode())
        )
        if rows.is_empty():
            return []
        large = rows.filter(pl.len().over("file") >= LEAST_ROWS)
        large = large.filter(pl.col("text_hash").rank("dense").over("file") <= _TEXTS_PER_FILE)
        lowest = self._usual.filter(pl.col("rows") >= LEAST_ROWS)["known_words"].drop_nulls()
        usual, found = min([before, *lowest]), []
        for name, count, share in self._known_shares(
            self._texts(large), self._release.preprocessor
        ).rows():
            if count >= LEAST_NEW_WORDS and share < usual * (1 - fall):
                text = (
                    f"{name}: {1 - share:.0%} of the words in its new rows are unknown to the "
                    f"current release, against a usual {1 - usual:.0%}."
                )
                found.append(Finding("known_words_fall", False, text, (name,), left_out=0))
        checks: list[Check] = [*self._settle(found)]
        together = self._sample(rows.filter(~pl.col("file").is_in(self.accepted))).with_columns(
            file=0
        )
        for _, count, share in self._known_shares(together, self._release.preprocessor).rows():
            text = (
                f"{1 - share:.0%} of the new documents' words are unknown words to the current "
                f"release, against a usual {1 - before:.0%}."
            )
            checks += [Check("known_words_fall", share >= before * (1 - fall), text)] * (
                count >= LEAST_NEW_WORDS
            )
        return checks

    def check_floods(self, preprocessor: Preprocessor) -> list[Finding]:
        """After preprocessing, since a footer that the models never see floods nothing."""
        fresh = self.incoming.filter(~pl.col("bad")).unique("text_hash", keep="first")
        if fresh.height < _LEAST_FLOOD:
            return []
        assert self._release
        kept, before = (
            _own(self._sample(self.rows.filter(~pl.col("new"))), preprocessor),
            self._release.measures,
        )
        if (usual := before["templated"]) is None:
            usual = mean(floods.templated(kept))
        if usual >= 0.5:
            return []  # Templates are what this corpus is made of.
        habits = floods.run_shares(floods.word_runs(kept)) if len(kept) >= _LEAST_FLOOD else None
        # Small files, such as one for each mail, are judged together.
        batch = pl.when(pl.len().over("file") >= _LEAST_FLOOD).then("file")
        found, limit = [], self._limits.template_share
        for _, rows in fresh.sort("row").group_by(batch, maintain_order=True):
            sample = self._sample(rows)
            flood = sample.filter(floods.templated(_own(sample, preprocessor), habits))
            share = flood.height / sample.height
            excess = share - (usual if habits is None else 0)
            if excess > limit / 2 and flood.height >= _LEAST_FLOOD / 2:
                names = tuple(sorted(set(flood["file"])))
                where = f", such as row {row}" if (row := flood["source_row"][0]) else ""
                text = (
                    f"{some_of(names)}: {share:.0%} of {rows.height:,} new texts follow a few "
                    f"templates{where * (len(names) == 1)}, and can take over topics."
                )
                passed = excess <= limit or flood.height < _LEAST_FLOOD
                found.append(Finding("template_share", passed, text, names, left_out=0))
        return self._settle(found)

    def measure(
        self, preprocessor: Preprocessor, rarest_terms: list[int], findings: list[Finding]
    ) -> tuple[pl.DataFrame, dict[str, float]]:
        """The rows of files.parquet, and what the next refresh is to take for usual."""
        files = self._record(findings)
        is_doubted = pl.col("file").is_in(files.filter("accepted")["file"].implode())
        sample, is_known = self._sample(self.rows), np.ones(len(preprocessor.vocabulary), bool)
        is_known[rarest_terms] = False
        shares = self._known_shares(sample, preprocessor, is_known)
        known = float(np.average(shares["known_words"], weights=shares["words"]))
        shares = shares.filter(pl.col("words") >= LEAST_NEW_WORDS).drop("words")
        files = files.drop("known_words").join(shares, "file", "left", maintain_order="left")
        templated = mean(floods.templated(_own(sample.filter(~is_doubted), preprocessor)))
        return files, {"known_words": known, "templated": templated}

    def without_accepted(self, now: Measures, before: Measures) -> tuple[Measures, Measures]:
        """The counts of rows, for the checks of the whole corpus."""

        def less(counts: Measures, files: pl.DataFrame) -> Measures:
            files = files.filter(pl.col("file").is_in(self.accepted))
            keys = ("rows", "without_text")
            return {**counts, **{key: counts[key] - files[key].sum() for key in keys}}

        return less(now, self.files), less(before, self.before)

    def concerned(self, check: Check) -> tuple[str, ...]:
        """The files to look at when a check of the whole corpus fails."""
        files = self.incoming.filter("bad") if check.name == "unreadable_jump" else self.incoming
        if check.name == "document_loss":
            files = self.before.join(self.files, "file", "left", suffix="_now").sort("file")
            files = files.filter(_with_text("_now").fill_null(0) < _with_text())
        return tuple(files["file"].unique(maintain_order=True))

    def _record(self, findings: list[Finding]) -> pl.DataFrame:
        """A file that was let through a refusal is no measure for later ones, until it changes."""
        still = self.before.filter("accepted").join(self.files, ["file", "digest"])["file"]
        names = {*still, *(name for f in findings if not f.passed for name in f.files)}
        return self.files.with_columns(accepted=pl.col("file").is_in(list(names)))

    def _check_losses(self, now: dict[str, Record], earlier: dict[str, Record]) -> list[Finding]:
        """Files that are still there. One that has left the source is no fault by itself."""
        found, incoming = [], dict(self.incoming["file"].value_counts().rows())
        kinds = {ending_of(f["file"]) for f in (*earlier.values(), *now.values()) if f["rows"]}
        for name, file in now.items():
            was = earlier.get(name)
            had, has = (f["rows"] - f["without_text"] if f else 0 for f in (was, file))
            if not file["rows"] and had and self._gone:
                text = f"{name} is now empty, so the {had:,} documents that it had are left out."
                is_lone = not (was and was["is_table"])
                found.append(Finding("emptied_file", is_lone, text, (name,), left_out=had))
            elif not file["rows"] and not was and ending_of(name) in kinds:
                found.append(Finding("empty_file", True, f"{name} has no rows.", (name,)))
            # One that holds mostly new rows was replaced, and was judged as new.
            elif has < had and 2 * incoming.get(name, 0) < file["rows"]:
                lost = min(had - has, self._gone)
                if lost >= LEAST_BAD_ROWS and lost / had > self._limits.document_loss:
                    text = f"{name} has shrunk from {had:,} documents to {has:,}, as if cut off."
                    found.append(Finding("document_loss", False, text, (name,), left_out=lost))
        return found

    def _settle(self, findings: list[Finding]) -> list[Finding]:
        accepted = set(self.accepted)
        return [
            replace(f, passed=f.passed or not self._release, accepted=accepted >= set(f.files))
            for f in findings
        ]

    @cached_property
    def _gone(self) -> int:
        """How many of the release's texts no file has now."""
        assert self._release
        hashes = self._release.rows["text_hash"]
        return int((~hashes.is_in(self.rows["text_hash"].implode())).sum())

    def _sample(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Of distinct texts. The hashes choose, so it is repeatable."""
        rows = rows.filter(~pl.col("bad"))
        return self._texts(
            rows.filter(
                pl.col("text_hash") <= pl.col("text_hash").unique().bottom_k(floods.SAMPLE).max()
            )
        )

    def _texts(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.filter(pl.col("text_hash").is_first_distinct())
        return rows.with_columns(
            self._corpus.facts_of(rows["text_hash"], "text", longest=floods.CHARACTERS)["text"]
        )

    def _known_shares(
        self, rows: pl.DataFrame, preprocessor: Preprocessor, is_known: np.ndarray | None = None
    ) -> pl.DataFrame:
        """Each file's `words`, and the share `known_words`."""
        table, words, unknown = preprocessor.passages(rows["text"])
        known = words - unknown
        if is_known is not None:
            runs = as_runs(table, len(is_known))
            known = np.bincount(
                runs.doc_rows.repeat(runs.lengths), is_known[runs.tokens], len(words)
            )
        totals = (
            rows.select("file", words=words, known=known)
            .group_by("file", maintain_order=True)
            .sum()
        )
        return totals.filter(pl.col("words") > 0).select(
            "file", "words", known_words=pl.col("known") / pl.col("words")
        )


def _own(rows: pl.DataFrame, preprocessor: Preprocessor) -> pl.Series:
    """The texts as the models read them."""
    return pl.Series(preprocessor.own_text(rows["text"]), dtype=pl.String)


def _with_text(suffix: str = "") -> pl.Expr:
    return pl.col(f"rows{suffix}") - pl.col(f"without_text{suffix}")


def _matches(patterns: Sequence[str], names: set[str]) -> list[str]:
    """A file is given by its name in the source, by a path that ends so, or by a glob."""
    found: set[str] = set()
    for pattern in patterns:
        endings = [name for name in names if f"/{pattern}".endswith(f"/{name}")]
        meant = sorted(endings, key=len)[-1:] or [n for n in names if fnmatchcase(n, pattern)]
        if not meant:
            raise InputError(f"--accept {pattern}: the source has no such file.")
        found.update(meant)
    return sorted(found)
