"""What masking hides of known personal details, what it hides in plain text, and how quickly.

The patterns were tuned on the sentences with even ids, so the odd ones are reported.
"""

import argparse
import os
import re
import time
from collections import Counter
from pathlib import Path

import polars as pl

from topicmill.text.masking import mask

KINDS = ("PHONE_NUMBER", "EMAIL_ADDRESS", "IP_ADDRESS", "CREDIT_CARD", "STREET_ADDRESS", "PERSON")


def is_hidden(value: str, text: str, masked: str) -> bool:
    """No letter or digit of it is left, in any place where it stands as a whole."""
    places = re.finditer(rf"(?<!\w){re.escape(value)}(?!\w)", text)
    spans = [place.span() for place in places] or [(at := text.index(value), at + len(value))]
    return not any(sign.isalnum() for start, end in spans for sign in masked[start:end])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="the other half, with its mistakes")
    tuning, data = parser.parse_args().tuning, Path(os.environ["TOPICMILL_TEST_DATA"], "data")

    rows = pl.read_parquet(data / "coded/personal_details.parquet")
    hidden, counts = Counter(), Counter()
    for _, text, details in rows.filter(pl.col("id").cast(int) % 2 == int(not tuning)).rows():
        masked = mask(text)
        for kind, value in ((each["kind"], each["value"]) for each in details):
            counts[kind] += 1
            hidden[kind] += (is_gone := is_hidden(value, text, masked))
            if tuning and not is_gone and kind in KINDS[:-1]:
                print(f"{kind} {value!r}: {masked!r}")
    for kind in KINDS:
        print(f"{kind}: {hidden[kind]} of {counts[kind]} ({hidden[kind] / counts[kind]:.0%})")

    corpora = {
        "banking77": pl.read_csv(data / f"banking77/{'train' if tuning else 'test'}.csv"),
        "headlines": pl.read_parquet(data / "nyt_two_years/headlines.parquet")
        if tuning
        else pl.read_csv(data / "nyt_headlines/*.csv", infer_schema=False),
        "patient comments": pl.read_parquet(data / "coded/patient_comments.parquet")[
            int(tuning) :: 2
        ],
    }
    for name, table in corpora.items():
        texts = table["text" if "text" in table else "headline"].drop_nulls().to_list()
        changed = [(text, masked) for text in texts if (masked := mask(text)) != text]
        started = time.process_time()
        for text in texts:
            mask(text)
        each = 1e6 * (time.process_time() - started) / len(texts)
        print(f"{name}: {len(changed)} of {len(texts):,} texts have a mask; {each:.1f} µs a text")
        for text, masked in changed * tuning:
            first = max(masked.index("•") - 30, 0)
            print(f"  {text[first : first + 90]!r} -> {masked[first : first + 90]!r}")


if __name__ == "__main__":
    main()
