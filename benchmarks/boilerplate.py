"""What a footer and a quoted reply on 80% of banking77's rows do to purity, with counts alone."""

import argparse

import numpy as np
import polars as pl

from benchmarks.corpora import data_folder
from benchmarks.stages import assigned, train
from topicmill.model.spans import wording

NAMES = ("Mara Quill", "Tobias Renn", "Ada Okonde", "Jun Halvorsen", "Pia Strand", "Omar Leif")
FOOTERS = (
    "This message is confidential and meant only for its addressee. If it reached you in error, "
    "please delete it and tell the sender.",
    "Northgate Trading Ltd is registered in England, number 4410982.\nPlease consider the "
    "environment before printing.",
)
REPLIES = (
    "On {day} March 2024 at 09:{day}, {name} <care@example.org> wrote:\n> {text}\n> Ticket {day}",
    "-----Original Message-----\nFrom: {name}\nSent: {day} March 2024\n\n{text}",
)


def with_boilerplate(texts: list[str], share: float = 0.8) -> list[str]:
    """The quoted text is another row's, so that it misleads and does not repeat."""
    random, mails = np.random.default_rng(0), []
    for text in texts:
        other, name = texts[random.integers(len(texts))], random.choice(NAMES)
        reply = random.choice(REPLIES).format(day=random.integers(10, 29), name=name, text=other)
        mail = f"{text}\n\n{random.choice(FOOTERS)}\n\n{reply}"
        mails.append(mail if random.random() < share else text)
    return mails


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    plain = pl.read_csv(data_folder() / "data/banking77/train.csv", new_columns=["text", "label"])
    plain = plain.with_columns(pl.col("text").str.replace_all(r"\s+", " ").str.strip_chars())
    mails = plain.with_columns(text=pl.Series(with_boilerplate(plain["text"].to_list())))
    cases = {
        "Plain": (plain, True),
        "Added, left out": (mails, True),
        "Added, kept": (mails, False),
    }
    print("| Rows | Purity | By seed | Passages whose own text is the query |\n|---|---|---|---|")
    for name, (rows, drop) in cases.items():
        purities = []
        for seed in seeds:
            settings = {"seed": seed, "preprocess.drop_boilerplate": drop}
            model = train(rows, settings | {"embed.sentences": None, "train_ecrtm.topics": 77})
            counts = assigned(model, rows).group_by("topic_id", "label").len()
            largest = counts.group_by("topic_id").agg(pl.col("len").max())
            purities.append(largest["len"].sum() / counts["len"].sum())
        passages = model.preprocessor.passages(rows["text"]).table
        own = wording(model.preprocessor, rows["text"], passages)
        clean = (plain["text"][passages["doc_row"]] == own).mean()
        each = ", ".join(f"{purity:.3f}" for purity in purities)
        print(f"| {name} | {np.mean(purities):.3f} | {each} | {clean:.1%} |", flush=True)


if __name__ == "__main__":
    main()
