"""Made the workspace, the further rows and the expected results that lie beside this file.

It was run once, at commit a190fba, as `python -m tests.compatibility.format_2.make_workspace`.
The files stand for what users stored in format 2, so a later version must never write them again.
"""

import json
import os
import random
import tarfile
import tempfile
from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path

import polars as pl
from ruamel.yaml import YAML

import topicmill
from tests.compatibility.format_1.make_workspace import NAME, NEW_TEXTS, THEMES
from tests.support import as_options, call, write_csv
from topicmill.core.formats import FORMAT_VERSION

HERE = Path(__file__).parent
LEFT_OUT = (".git", ".dvc/tmp", ".topicmill/cache")
SETTINGS = (
    "ingest.id_column=id",
    "ingest.text_column=text",
    "ingest.date_column=created",
    "ingest.group_column=region",
    # So that a word of one row gets into the models, and an erasure has to take it out.
    "preprocess.min_documents=1",
    "embed.sentences=",
    "embed.dimensions=16",
    "train_ecrtm.topics=5",
    "train_ica.components=3",
)

# Renewals share their subjects with billing, so the two make one topic that is worth splitting.
RENEWALS = (
    THEMES[1][0],
    ("renews the yearly contract without notice", "extends the contract term at renewal"),
    ("correct the invoice", "refund the money"),
)
ADVERTS = (
    ("newsletter", "brochure", "catalogue"),
    ("is full of spam and adverts", "brings weekly marketing offers", "has marketing spam"),
    ("unsubscribe me", "stop the mailing"),
)
VISITS = (
    ("technician", "engineer"),
    ("skipped the installation appointment", "postponed the installation visit"),
    ("reschedule the appointment", "arrange a morning visit"),
)
TRACKED = "Installation visits"
EXAMPLES = ["The technician skipped the appointment", "Reschedule the engineer's installation"]
TEXTS = [
    *(NEW_TEXTS[place] for place in (0, 2, 4, 6)),
    "The subscription renews the contract for a yearly term.",
    "Unsubscribe me from the newsletter and its spam.",
    "The engineer postponed our installation appointment.",
    *NEW_TEXTS[10:],
]

ERASED = {"doc_id": "T1-010", "word": "quillfeather"}
TO_ERASE = {"doc_id": "T1-020", "word": "brackenmoor"}
CORRECTED = "T1-030"
OWN_TEXTS = {
    ERASED["doc_id"]: "The courier left my parcel at the depot with Quillfeather.",
    TO_ERASE["doc_id"]: "The driver took our package to the wrong street in Brackenmoor.",
    CORRECTED: "The courier charged a fee and tax to my credit card, above the agreed price.",
    "T1-040": "",
    **dict.fromkeys(("T1-050", "T1-051", "T2-050"), "My parcel is late. Please ring the depot."),
}


def write_tickets(path, week, count):
    rng, rows = random.Random(week), []
    themes = [*THEMES, ADVERTS] * 2 + [RENEWALS] + [VISITS] * 2 * (week > 1)
    for number in range(count):
        subject, fault, wish = map(rng.choice, themes[number % len(themes)])
        doc_id = f"T{week}-{number:03d}"
        text = f"{rng.choice(['My', 'Our', 'The'])} {subject} {fault}. Please {wish}."
        rows.append(
            {
                "id": doc_id,
                "created": date(2024, 1, 1) + timedelta(7 * (week - 1) + rng.randrange(7)),
                "region": rng.choice(["north", "south", "west"]),
                "channel": rng.choice(["mail", "chat"]),
                "text": OWN_TEXTS.get(doc_id, text),
            }
        )
    write_csv(path, rows)


def write_edits(root):
    found = topicmill.load(root).score(TEXTS[:6])["topic_id"]
    parcels, billing, logins, apps, _, adverts = found
    assert found.n_unique() == 5
    curation = {
        "track": {TRACKED: EXAMPLES},
        "merge": [[logins, apps]],
        "split": {billing: 2},
        "hide": [adverts],
        "headings": {"Money": [billing], "At the door": [parcels, TRACKED]},
        "corrections": {CORRECTED: parcels},
    }
    YAML().dump(curation, root / "curation.yaml")
    YAML().dump({parcels: NAME}, root / "topic_names.yaml")
    return {"named": {"topic_id": parcels, "name": NAME}, "curation": curation}


def leave_out_plotly(scratch):
    """Its copy in the pages would be 70% of the archive. Without it they draw no charts."""
    patch = "import plotly.offline\nplotly.offline.get_plotlyjs = lambda: '/* plotly.js */'\n"
    (scratch / "sitecustomize.py").write_text(patch, encoding="utf-8")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(scratch), os.environ.get("PYTHONPATH", "")])


def make(root):
    write_tickets(root / "inbox" / "week-1.csv", 1, 300)
    call("topicmill", "init", "--source", "inbox", *as_options(SETTINGS), cwd=root)
    call("topicmill", "refresh", cwd=root)
    edits = write_edits(root)
    write_tickets(root / "inbox" / "week-2.csv", 2, 100)
    call("topicmill", "refresh", cwd=root)
    call("topicmill", "forget", "--id", ERASED["doc_id"], cwd=root)
    call("topicmill", "refresh", cwd=root)
    topicmill.load(root).save(root.with_name("saved-model"))
    return edits


def pack(root, archive):
    def anonymous(member):
        if member.name.removeprefix("workspace/") in LEFT_OUT:
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=1_704_067_200, deep=False)

    with tarfile.open(archive, "w:xz", preset=9) as tar:
        tar.add(root, "workspace", filter=anonymous)
        tar.add(root.with_name("saved-model"), "saved-model", filter=anonymous)


def record(root):
    model, output = topicmill.load(root), root.with_name("rows.parquet")
    call("topicmill", "export", root, "--ids", "--output", output)
    rows = pl.read_parquet(output)["doc_id", "topic_id", "sure"].rows()
    columns = ("model", "topic_id", "name", "terms", "heading", "hidden", "tracked")
    return {
        "topics": model.topics.select(columns).to_dicts(),
        "score": model.score(TEXTS).to_dicts(),
        "weights": model.weights(TEXTS).to_dicts(),
        "explain": [asdict(model.explain(text)) for text in TEXTS],
        "export": {"count": len(rows), "rows": rows},
    }


def main(scratch):
    assert FORMAT_VERSION == 2
    leave_out_plotly(scratch)
    root = scratch / "workspace"
    expected = {"texts": TEXTS, "erased": ERASED, "to_erase": TO_ERASE} | make(root)
    pack(root, HERE / "workspace.tar.xz")

    # Only now, since the erasure rewrote the first two, and the archive is to have no rollback.
    expected["000003"] = record(root)
    for release in ("000002", "000001"):
        call("topicmill", "rollback", root, "--to", int(release))
        expected[release] = record(root)
    compact = json.dumps(expected, separators=(",", ":"))
    (HERE / "expected.json").write_text(compact + "\n", encoding="utf-8")
    write_tickets(HERE / "week-3.csv", 3, 100)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
