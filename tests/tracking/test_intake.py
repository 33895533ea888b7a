"""The gate, in memory. The real readers run, and files are judged without training a model."""

import copy
import gzip
import random
import shutil
import zipfile

import numpy as np
import polars as pl
import pytest

from benchmarks.gated import pass_gate
from tests.support import SMALL_RUN, planted_rows, write_csv
from tests.tracking.memory import FIRST, first_model, grown, rows
from topicmill.core.fingerprint import file_digest
from topicmill.errors import GateRefusal, InputError
from topicmill.model.corpus import Corpus
from topicmill.model.shelf import Shelf
from topicmill.model.terms import fit_preprocessor
from topicmill.releases import floods
from topicmill.releases.files import Listed
from topicmill.releases.gate import Vitals
from topicmill.releases.intake import Published
from topicmill.releases.judge import Judge
from topicmill.settings.params import Params, override, with_source
from topicmill.sources.listing import list_files
from topicmill.sources.reader import SourceReader

TEMPLATES = (
    "Your order {number} has been shipped to {word}",
    "Automatic reply: {word} is out of the office until {number} March",
    "Disk usage on host web-{number} has passed its limit",
)


def flood(count):
    rng = random.Random(0)
    words = " ".join(row["text"] for row in planted_rows(20)).split()
    texts = (
        rng.choice(TEMPLATES).format(number=number, word=rng.choice(words))
        for number in range(count)
    )
    return [{"id": f"f{n}", "text": text, "theme": "bank"} for n, text in enumerate(texts)]


class Job:
    def __init__(self, root, settings=SMALL_RUN):
        self.inbox, self.release = root / "inbox", None
        self.inbox.mkdir()
        self.params = with_source(override(Params(), settings), "inbox")

    def add(self, name, rows=100, edit=lambda text: text):
        rows = planted_rows(rows, seed=ord(name[0])) if isinstance(rows, int) else rows
        path = write_csv(self.inbox / name, rows)
        path.write_text(edit(path.read_text()))

    def judge(self, *accept):
        self.corpus = Corpus.read(SourceReader(self.params.ingest, self.inbox.parent), Shelf())
        listed = Listed(
            list_files(self.inbox, sorted(self.inbox.iterdir()), file_digest), self.inbox
        )
        self.gate = Judge(self.corpus, self.params.gate, self.release, listed, accept)
        self.findings = self.gate.findings
        return [(f.name, "refused" if f.refuses else "alert", *f.files) for f in self.findings]

    def publish(self, *accept):
        """With any model of the same themes."""
        self.judge(*accept)
        assert not any(finding.refuses for finding in self.findings)
        model = first_model().edition.verdicts.model
        self.gate.check_model(Vitals.of(model), model.preprocessor)
        self.release = Published(
            self.gate.measures, self.gate.files, self.corpus.rows, model.preprocessor
        )


@pytest.fixture(scope="module")
def first_job(tmp_path_factory):
    """So large a release that one file is a small part of it."""
    job = Job(tmp_path_factory.mktemp("job"))
    job.add("a.csv", 900)
    job.add("b.csv", 120)
    job.publish()
    assert job.findings == []
    return job


@pytest.fixture
def job(first_job, tmp_path):
    job = copy.copy(first_job)
    job.inbox = shutil.copytree(first_job.inbox, tmp_path / "inbox")
    return job


def test_an_archives_members_are_judged_as_files(job):
    job.add("c.csv")
    job.add("d.csv", edit=lambda text: text.replace("text", "body", 1))
    with zipfile.ZipFile(job.inbox / "week.zip", "w") as archive:
        for name in ("c.csv", "d.csv"):
            archive.write(job.inbox / name, name)
            (job.inbox / name).unlink()
    assert job.judge() == [("unreadable_file", "refused", "week.zip/d.csv")]
    job.publish("week.zip/d.csv")
    assert job.judge() == []


def cut_in_a_text(text):
    return text[: text.index(" ", len(text) * 3 // 4)]


@pytest.mark.parametrize(
    ("edit", "cause", "outcome", "words"),
    [
        (lambda t: t.replace("text", "body", 1), "unreadable_file", "refused", "no column 'text'"),
        (lambda t: "<html>\n502 Bad Gateway\n</html>\n", "unreadable_file", "refused", "no column"),
        (lambda t: "\0\1\2\n" * 99, "unreadable_file", "refused", "all its rows are left out"),
        (cut_in_a_text, "cut_off", "refused", "cut short, with 2 of 3 cells"),
        (lambda t: t[:-3], "cut_off", "alert", "stops within row 101"),
        (lambda t: "".join(t.splitlines(True)[:30]), "cut_off", "alert", "has 29 rows"),
        (lambda t: t.replace("id,text,theme", "id,theme,text"), "length_fall", "refused", "is 1,"),
        (lambda t: t.replace("id,text,theme", "text,id,theme"), "length_fall", "refused", "is 0,"),
        (
            lambda t: t.replace(",bank\n", ",bank,x\n", 2),
            "unreadable_rows",
            "alert",
            "2 of its 100",
        ),
        (
            lambda t: t.replace("m\n", "m,x\n").replace("p\n", "p,x\n"),
            "unreadable_jump",
            "refused",
            "50 of",
        ),
        (lambda t: t.partition("\n")[0], "empty_file", "alert", "has no rows"),
        (lambda t: "", "empty_file", "alert", "has no rows"),
    ],
)
def test_a_bad_new_file_is_named_with_its_cause(job, edit, cause, outcome, words):
    job.add("c.csv", edit=edit)
    job.add("d.csv")
    assert job.judge() == [(cause, outcome, "c.csv")]
    assert job.findings[0].finding.startswith("c.csv") and words in job.findings[0].finding


def test_a_packed_file_that_was_cut_off_is_refused(job):
    job.add("c.csv", 2000)
    packed = gzip.compress((job.inbox / "c.csv").read_bytes())
    (job.inbox / "c.csv").unlink()
    (job.inbox / "c.csv.gz").write_bytes(packed[: len(packed) // 2])
    assert [found[1:] for found in job.judge()] == [("refused", "c.csv.gz")]


@pytest.mark.parametrize(
    ("lines", "cause", "left_out"), [(0, "emptied_file", 120), (41, "document_loss", 80)]
)
def test_an_old_file_that_lost_its_rows_is_refused(job, lines, cause, left_out):
    job.add("b.csv", 120, lambda text: "".join(text.splitlines(True)[:lines]))
    assert job.judge() == [(cause, "refused", "b.csv")]
    assert job.findings[0].left_out == left_out


def test_rows_may_move_and_a_file_may_leave_or_be_replaced(job):
    rows = planted_rows(900, seed=ord("a"))
    job.add("a.csv", rows[:300])
    job.add("moved.csv", rows[300:])
    job.add("b.csv", planted_rows(60, seed=1))
    assert job.judge() == []
    (job.inbox / "b.csv").unlink()
    assert job.judge() == []


def test_the_new_rows_of_a_growing_file_are_judged_without_its_old_ones(job):
    swapped = [row | {"text": row["theme"]} for row in planted_rows(40, seed=1)]
    job.add("a.csv", planted_rows(900, seed=ord("a")) + swapped)
    assert job.judge() == [("length_fall", "refused", "a.csv")]


def test_swapped_labels_and_lost_dates_are_seen(tmp_path):
    def desk(seed, **changes):
        usual = {"desk": "north", "day": "2024-05-01"}
        return [row | usual | changes for row in planted_rows(60, seed=seed)]

    job = Job(tmp_path, (*SMALL_RUN, "ingest.group_column=desk", "ingest.date_column=day"))
    job.add("a.csv", desk(0))
    job.publish()
    job.add("b.csv", desk(1), lambda text: text.replace("theme,desk", "desk,theme"))
    job.add("c.csv", desk(2, day=""))
    assert job.judge() == [("swapped_columns", "refused", "b.csv"), ("no_date", "alert", "c.csv")]


def test_accepting_covers_one_file_as_it_is_now(job):
    job.add("c.csv", edit=lambda text: "garbage\n1\n")
    job.add("b.csv", edit=lambda text: "")
    assert [found[1] for found in job.judge("inbox/c.csv")] == ["alert", "refused"]
    with pytest.raises(InputError, match="no such file"):
        job.judge("typo.csv")
    before = job.release.measures
    job.publish("[bc].csv")
    assert job.gate.intake.without_accepted(job.gate.measures, before)[1]["rows"] == 900
    assert job.release.files["file", "rows", "accepted"].rows() == [
        ("a.csv", 900, False),
        ("b.csv", 0, True),
        ("c.csv", 1, True),
    ]
    job.add("d.csv")
    assert job.judge() == []
    job.add("c.csv", edit=lambda text: "other garbage\n2\n")
    assert job.judge() == [("unreadable_file", "refused", "c.csv")]


def test_a_first_release_and_single_documents_give_alerts_and_no_refusal(tmp_path):
    job = Job(tmp_path, ["preprocess.language=en"])
    for row in planted_rows(8):
        (job.inbox / f"{row['id']}.txt").write_text(row["text"])
    (job.inbox / "a.parquet").write_bytes(b"PAR1")
    (job.inbox / "logo.png").write_bytes(b"")
    job.publish()
    assert [finding.files for finding in job.findings] == [("a.parquet",)]
    (job.inbox / "b.pdf").write_bytes(b"%PDF-1.4")
    (job.inbox / "0-1.txt").write_text("")
    assert job.judge() == [("unreadable_documents", "alert", "0-1.txt", "b.pdf")]


def test_a_release_with_no_account_of_its_files_still_knows_its_bad_ones(job):
    job.add("c.csv", edit=lambda text: "garbage\n1\n")
    job.publish("c.csv")
    job.release = job.release._replace(files=job.release.files.clear())
    job.add("d.csv", edit=lambda text: text.replace("id,text,theme", "id,theme,text"))
    assert job.judge() == [("length_fall", "refused", "d.csv")]


def test_exports_that_all_end_in_a_stamp_are_not_cut_off(tmp_path):
    job = Job(tmp_path)
    job.add("a.csv", edit=lambda text: f"{text}Exported on Monday\n")
    job.publish()
    job.add("b.csv", edit=lambda text: f"{text}Exported on Tuesday\n")
    assert job.judge() == [("unreadable_rows", "alert", "b.csv")]


def test_floods_and_noise_are_found_in_their_own_files(job):
    params, rng = override(job.params, ["preprocess.drop_boilerplate=true"]), random.Random(0)
    footer = (
        "\n\nThis message is confidential and is meant only for the person to whom it was sent."
    )
    job.add("c.csv", planted_rows(300, seed=1) + flood(100))
    job.add(
        "d.csv", [r | {"text": r["text"] + footer} for r in planted_rows(300, seed=2, length=5)]
    )
    noise = planted_rows(30, seed=3)
    job.add("e.csv", [r | {"text": "".join(rng.sample(r["text"], 100))} for r in noise])
    job.judge()
    [found] = job.gate.intake.check_floods(fit_preprocessor(job.corpus, params, None)[0])
    assert found.refuses and found.finding.startswith("c.csv: 25% of 400 new texts follow")
    assert "gate.template_share: 0.15" in found.explained(job.params.gate)
    [found] = [check for check in job.gate.intake.check_words() if not check.passed]
    assert found.refuses and found.files == ("e.csv",)


def shuffled_characters():
    random, new = np.random.default_rng(0), rows(100, seed=1)
    texts = ["".join(random.permutation(list(text))) for text in new["text"]]
    return grown(new.with_columns(text=pl.Series(texts)))


def word_salad(count=900):
    new = rows(count, seed=1)
    words = np.random.default_rng(0).permutation(" ".join(new["text"]).split())
    return grown(new.with_columns(text=pl.Series(map(" ".join, words.reshape(count, -1)))))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (shuffled_characters, "unknown words to the current release"),
        (lambda: FIRST[:250], "250 documents have text, against 400"),
        (
            lambda: grown(rows(20, seed=1).with_columns(text=pl.lit(""))),
            "20 more rows are unreadable",
        ),
        (word_salad, r"Coherence \(NPMI\) is .* Held-out fit is"),
    ],
)
def test_the_gate_refuses(data, words):
    published = pass_gate(first_model())
    with pytest.raises(GateRefusal, match=words):
        pass_gate(first_model().update(data()), published)


def test_templates_are_those_that_a_plain_count_finds():
    texts = list(dict.fromkeys(row["text"] for row in [*flood(200), *planted_rows(100, length=4)]))
    words = [["0" if any(map(str.isdigit, w)) else w.strip(":") for w in t.split()] for t in texts]
    runs = [list(zip(each, each[1:], each[2:], strict=False)) for each in words]
    expected = []
    for each, own in zip(words, runs, strict=True):
        starts = [n for n, run in enumerate(own) if sum(run in other for other in runs) >= 10]
        expected.append(len({n + k for n in starts for k in range(3)}) / len(each) >= 0.6)
    assert floods.templated(pl.Series(texts)).tolist() == expected and 0 < sum(expected) < 290
    assert floods.templated(pl.Series([], dtype=pl.String)).tolist() == []
    habits = floods.run_shares(floods.word_runs(pl.Series(texts)))
    assert not floods.templated(pl.Series(texts), habits).any()
