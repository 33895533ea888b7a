"""Encoding short texts as the pipeline does, beside an earlier commit, in CPU time on one thread.

python -m benchmarks.encoding_speed [--against COMMIT] [--model NAME] [--texts N] [--rounds N]

Each version has a process of its own, and they take turns on the same texts.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.corpora import data_folder
from benchmarks.refresh_speed import CHECKOUT, unpack
from topicmill.embeddings.sentences import DEFAULT_MODEL, embed_sentences

ENCODER = """
import dataclasses, pickle, sys, time
from topicmill.embeddings.sentences import open_model
model = open_model(sys.argv[1])
model = dataclasses.replace(model, **{"int8" if hasattr(model, "int8") else "rounded": True})
while texts := pickle.load(sys.stdin.buffer):
    started = time.process_time()
    vectors = model.encode(texts)
    pickle.dump((time.process_time() - started, vectors), sys.stdout.buffer)
    sys.stdout.flush()
"""
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def corpora() -> dict[str, pl.Series]:
    folder = data_folder() / "data"
    coded = ("election_answers", "patient_comments")
    return {"banking77": pl.read_csv(folder / "banking77/test.csv")["text"]} | {
        name: pl.read_parquet(folder / f"coded/{name}.parquet")["text"] for name in coded
    }


def ask(encoder: subprocess.Popen, texts: list[str]) -> tuple[float, np.ndarray]:
    pickle.dump(texts, encoder.stdin)
    encoder.stdin.flush()
    return pickle.load(encoder.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", default="a190fba")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        encoders = []
        for package in (unpack(args.against, Path(folder)), CHECKOUT / "src"):
            command = [sys.executable, "-P", "-c", ENCODER, args.model]
            env = os.environ | ONE_THREAD | {"PYTHONPATH": str(package)}
            encoder = subprocess.Popen(command, env=env, stdin=-1, stdout=-1)
            encoders.append(stack.enter_context(encoder))
            stack.callback(pickle.dump, [], encoder.stdin)
        before, now = (ask(encoder, ["A first text."])[0] for encoder in encoders)
        print(f"Loading and a first text: {before:.1f} s at {args.against}, {now:.1f} s today")
        for name, column in corpora().items():
            texts = column.drop_nulls().unique().sort().sample(args.texts, seed=0).to_list()
            rounds = [[ask(encoder, texts) for encoder in encoders] for _ in range(args.rounds)]
            seconds = np.array([[turn[0] for turn in turns] for turns in rounds])
            before, now = len(texts) / np.median(seconds, axis=0)
            ratios = seconds[:, 0] / seconds[:, 1]
            exact = embed_sentences(texts[:300], args.model)
            cosines = (exact * rounds[0][1][1][:300]).sum(axis=1)
            print(
                f"{name}: {before:.0f} and {now:.0f} texts a second, ratio {np.median(ratios):.2f} "
                f"({ratios.min():.2f} to {ratios.max():.2f}); cosine with the exact vectors "
                f"{cosines.mean():.4f}, at least {cosines.min():.4f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
