"""What a report hides of known personal details, what it hides in plain text, and at what cost.

python -m benchmarks.masking [report] [messy] [headlines] [cost] [--presidio PYTHON] [--tuning]

The rules were tuned on the sentences with even ids, so the odd ones are reported. PYTHON has
presidio-analyzer and spaCy's en_core_web_lg. The messy sentences are invented and model-labelled.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path
from unicodedata import normalize

import polars as pl

import topicmill
from benchmarks.corpora import data_folder
from topicmill.report.packing import unpacked
from topicmill.text.masking import MASK

KINDS = ("PERSON", "STREET_ADDRESS", "PHONE_NUMBER", "EMAIL_ADDRESS", "IP_ADDRESS", "CREDIT_CARD")
BRACKETS = {"[": "names", "{": "addresses", "<": "phones"}
PRESIDIO = """
import json, sys, tldextract
# It would fetch the list of domains' endings.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())
from presidio_analyzer import AnalyzerEngine
kinds = "PERSON LOCATION PHONE_NUMBER EMAIL_ADDRESS IP_ADDRESS CREDIT_CARD IBAN_CODE".split()
engine = AnalyzerEngine()
found = (engine.analyze(text, "en", kinds) for text in json.load(sys.stdin))
print(json.dumps([[(each.start, each.end) for each in own] for own in found]))
"""
FIRST_RUN = """
import sys, time, polars, topicmill
rows = polars.read_parquet(sys.argv[1]).drop("codes", "date")
settings = {"report.mask_personal_data": sys.argv[2] == "True"}
topicmill.fit(rows, text_column="text", settings=settings).report(rows, sys.argv[3])
print(time.process_time())
"""


def is_hidden(value: str, text: str, masked: str) -> bool:
    """No letter or digit of it is left, in any place where it stands as a whole."""
    places = re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", text)
    spans = [place.span() for place in places] or [(at := text.index(value), at + len(value))]
    return not any(sign.isalnum() for start, end in spans for sign in masked[start:end])


def as_shown(texts: list[str], page: str) -> list[str]:
    """Each text as the page's list of documents has it."""
    listed = page[page.index('"texts":[') + len('"texts":') :]
    by_length: dict[int, list[str]] = {}
    for shown in json.JSONDecoder().raw_decode(listed)[0]:
        by_length.setdefault(len(shown), []).append(shown)

    def find(text: str) -> str:
        own = by_length[len(text)]
        fits = (s for s in own if all(a in (b, MASK) for a, b in zip(s, text, strict=True)))
        return min(fits, key=lambda shown: shown.count(MASK))

    return [*map(find, texts)]


def by_presidio(texts: list[str], python: str) -> list[str]:
    spans = subprocess.check_output([python, "-c", PRESIDIO], input=json.dumps(texts), text=True)
    return [
        "".join(
            MASK if not sign.isspace() and any(a <= at < b for a, b in own) else sign
            for at, sign in enumerate(text)
        )
        for text, own in zip(texts, json.loads(spans), strict=True)
    ]


def report(folder: Path, tuning: bool, presidio: str | None) -> None:
    data = data_folder() / "data"
    rows = pl.read_parquet(data / "coded/personal_details.parquet")
    rows = rows.filter(pl.col("id").cast(int) % 2 == int(not tuning))
    plain = pl.read_csv(data / f"banking77/{'train' if tuning else 'test'}.csv")["text"].to_list()
    written = [*rows["text"], *plain]
    (model := topicmill.fit(written)).report(written, folder / "report.html")
    # Reading mends a few texts.
    corpus = model.edition.verdicts.corpus
    written = corpus.text_of(corpus.rows["text_hash"]).to_list()
    page, texts = unpacked((folder / "report.html").read_text()), [*map(one_line, written)]
    found = {"The report": (as_shown(texts, page), page.lower())}
    if presidio:
        found["Presidio"] = [one_line(t) for t in by_presidio(written, presidio)], ""
    for name, (masked, whole) in found.items():
        hidden, counts = Counter(), Counter()
        for text, shown, details in zip(texts, masked, rows["details"], strict=False):
            for each in details:
                kind, value = each["kind"], one_line(normalize("NFC", each["value"]))
                # A single word may stand elsewhere in another sense.
                is_elsewhere = " " in value and value.lower() in whole
                counts[kind] += 1
                # One that was mended counts as a miss.
                hidden[kind] += value in text and is_hidden(value, text, shown) and not is_elsewhere
        print(name)
        for kind in KINDS:
            print(f"  {kind}: {hidden[kind]} of {counts[kind]} ({hidden[kind] / counts[kind]:.1%})")
        changed = sum(MASK in shown for shown in masked[rows.height :])
        print(f"  banking77: {changed} of {len(plain):,} texts have a mask", flush=True)


def messy(folder: Path, presidio: str | None) -> None:
    """English ones are mixed into banking77. The others are a small corpus for each language."""
    lines = Path(__file__).with_name("messy_sentences.txt").read_text("utf-8").splitlines()
    banking = pl.read_csv(data_folder() / "data/banking77/test.csv")["text"].to_list()
    for language, own in groupby(lines, lambda line: line[:2]):
        marked = [line[3:] for line in own]
        texts = [re.sub(r"[][{}<>]", "", line) for line in marked]
        settings = {"embed.sentences": None, "sentiment.enabled": False}
        settings |= {"preprocess.language": language, "train_ica.components": 2}
        written = texts + banking * (language == "en")
        topicmill.fit(written, topics=2, settings=settings).report(written, folder / "report.html")
        found = {"The report": as_shown(texts, unpacked((folder / "report.html").read_text()))}
        if presidio and language == "en":
            found["Presidio"] = by_presidio(texts, presidio)
        for name, masked in found.items():
            hidden, counts = Counter(), Counter()
            for line, text, shown in zip(marked, texts, masked, strict=True):
                for bracket, value in re.findall(r"([\[{<])(.*?)[]}>]", line):
                    counts[BRACKETS[bracket]] += 1
                    hidden[BRACKETS[bracket]] += (is_gone := is_hidden(value, text, shown))
                    if not is_gone and name != "Presidio":
                        print("  Missed:", shown)
            figures = (f"{kind} {hidden[kind]} of {count}" for kind, count in counts.items())
            print(f"{name}, {language}:", ", ".join(figures), flush=True)


def one_line(text: str) -> str:
    return " ".join(text.split())


def headlines() -> None:
    rows = pl.read_csv(data_folder() / "data/nyt_headlines/2020-0[12].csv", infer_schema=False)
    topics = topicmill.fit(rows["headline"].drop_nulls().to_list()).topics
    print("Headlines:", "; ".join(topics.filter(model="ecrtm")["name"]), flush=True)


def cost(folder: Path) -> None:
    source = data_folder() / "data/coded/patient_comments.parquet"
    commands = (
        [sys.executable, "-c", FIRST_RUN, source, masks, folder / "page.html"]
        for masks in ("False", "True")
    )
    off, on = (float(subprocess.check_output(command).split()[-1]) for command in commands)
    print(f"Patient comments to a report: {off:.1f} CPU s, and {on:.1f} masked: {on / off:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["report", "messy", "headlines", "cost"])
    parser.add_argument("--presidio", metavar="PYTHON")
    parser.add_argument("--tuning", action="store_true", help="the other half")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "report" in args.parts:
            report(Path(folder), args.tuning, args.presidio)
        if "messy" in args.parts:
            messy(Path(folder), args.presidio)
        if "headlines" in args.parts:
            headlines()
        if "cost" in args.parts:
            cost(Path(folder))


if __name__ == "__main__":
    main()
