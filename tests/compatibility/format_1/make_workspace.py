"""Made the workspace, the further rows and the expected results that lie beside this file.

Run it only with topicmill 0.1.0 installed: the files stand for what users stored with that
release, so a later version must never write them again.
"""

import csv
import json
import lzma
import os
import random
import subprocess
import tarfile
import tempfile
from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path

import topicmill

HERE = Path(__file__).parent
LEFT_OUT = (".git", ".dvc/cache", ".dvc/tmp", ".topicmill/cache")
NAME = "Late parcels"

# For each theme: what the ticket is about, what went wrong, and what the customer asks for.
THEMES = (
    (
        ("parcel", "package", "delivery", "shipment"),
        (
            "is stuck at the depot and tracking shows no movement",
            "arrived late and the courier left the box in the rain",
            "went to the wrong address after the driver missed our street",
            "never left the warehouse although tracking says dispatched",
            "was dropped at a neighbour by the courier driver",
        ),
        ("send the courier again", "trace the parcel", "book another delivery", "ring the depot"),
    ),
    (
        ("invoice", "bill", "payment", "subscription"),
        (
            "was charged twice to my credit card",
            "shows a fee and tax above the agreed price",
            "took the wrong amount from my bank",
            "lacks the discount on the monthly price",
            "has an extra charge on the card statement",
        ),
        ("refund the money", "correct the invoice", "email a receipt", "cancel the fee"),
    ),
    (
        ("login", "password", "account", "username"),
        (
            "is locked after three failed attempts",
            "is rejected and the reset link has expired",
            "needs a verification code that never comes",
            "is blocked by a security question",
            "fails with an invalid code at verification",
        ),
        ("reset the password", "unlock my account", "restore access", "verify my identity"),
    ),
    (
        ("app", "dashboard", "editor", "browser"),
        (
            "crashes on startup since the latest update",
            "freezes with a blank screen while loading",
            "is slow and every button lags on my tablet",
            "shows an error screen in the latest version",
            "crashes when the menu is loading on my phone",
        ),
        ("fix the bug", "release a patch", "read the crash log", "undo the update"),
    ),
)

NEW_TEXTS = [
    "The courier lost my parcel and tracking has stopped.",
    "Our shipment is still at the warehouse, and the driver is late.",
    "Please refund the fee that was charged to my card.",
    "The invoice has the wrong tax and no discount.",
    "I cannot reset my password because the link has expired.",
    "My account is locked and no verification code comes.",
    "The app freezes on a blank screen after the update.",
    "The dashboard is slow and crashes in my browser.",
    "The editor lags on my tablet, so please fix the bug.",
    "Can the depot's driver trace our package?",
    "The parcel arrived late, so refund the delivery fee to my credit card.",
    "<p>LOGIN blocked, see https://example.org/help</p>",
    "The courier lost my parcel and tracking has stopped.",
    "Zebras juggle marmalade.",
    "",
]


def write_tickets(path, week, count):
    rng, rows = random.Random(week), []
    for number in range(count):
        subject, fault, wish = map(rng.choice, THEMES[number % len(THEMES)])
        rows.append(
            {
                "id": f"T{week}-{number:03d}",
                "created": date(2024, 1, 1) + timedelta(7 * (week - 1) + rng.randrange(7)),
                "region": rng.choice(["north", "south", "west"]),
                "text": f"{rng.choice(['My', 'Our', 'The'])} {subject} {fault}. Please {wish}.",
            }
        )
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def record(root):
    model = topicmill.load(root)
    return {
        "topics": model.topics.select("model", "topic_id", "name", "terms").to_dicts(),
        "score": model.score(NEW_TEXTS).to_dicts(),
        "weights": model.weights(NEW_TEXTS).to_dicts(),
        "explain": asdict(model.explain(NEW_TEXTS[0])),
    }


def pack(root, archive):
    def anonymous(member):
        if member.name.removeprefix("workspace/") in LEFT_OUT:
            return None
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=1_704_067_200, deep=False)

    # The dictionary spans the pages, each of which holds its own copy of plotly.js.
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 9 | lzma.PRESET_EXTREME, "dict_size": 2**25}]
    with (
        lzma.open(archive, "wb", filters=filters) as file,
        tarfile.open(fileobj=file, mode="w") as tar,
    ):
        tar.add(root, "workspace", filter=anonymous)


def main():
    assert topicmill.__version__ == "0.1.0"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "workspace")
        (root / "inbox").mkdir(parents=True)

        def command(*words):
            subprocess.run(["topicmill", *words], cwd=root, check=True)

        write_tickets(root / "inbox" / "week-1.csv", 1, 300)
        settings = (
            "ingest.id_column=id",
            "ingest.text_column=text",
            "ingest.date_column=created",
            "ingest.group_column=region",
            "train_ecrtm.topics=4",
            "train_ica.components=3",
        )
        command("init", "--source", "inbox", *(f"--set={setting}" for setting in settings))
        command("refresh")
        releases = {"000001": record(root)}

        named = releases["000001"]["score"][0]["topic_id"]
        with (root / "topic_names.yaml").open("a", encoding="utf-8") as names:
            names.write(f"{named}: {NAME}\n")
        write_tickets(root / "inbox" / "week-2.csv", 2, 100)
        command("refresh")
        releases["000002"] = record(root)

        # As on another machine, where the package is installed somewhere else.
        code = root / ".topicmill" / "links" / "code"
        code.unlink()
        code.symlink_to("../../../elsewhere/topicmill")
        pack(root, HERE / "workspace.tar.xz")

    write_tickets(HERE / "week-3.csv", 3, 100)
    expected = {"texts": NEW_TEXTS, "named": {"topic_id": named, "name": NAME}} | releases
    (HERE / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


if __name__ == "__main__":
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    main()
