"""The preprocess stage against scikit-learn's CountVectorizer with the same rules.

    python -m benchmarks.preprocess_speed [--documents 100000] [--repeats 3]
    python -m benchmarks.preprocess_speed --alone --documents 1000000

The documents are about 100 words each, joined from random sentences of the sample corpus. The
stage is timed whole, with no tokens in the store: it also reads Parquet, stores the tokens and
chooses the passages to learn from. CountVectorizer gets a list of strings in memory.
With --alone, the stages up to it run once each in a fresh process, for their time and memory.
"""

import argparse
import re
import shutil
import time
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil
from sklearn.feature_extraction.text import CountVectorizer

from topicmill.settings.params import Params, override, render
from topicmill.sources.listing import source_root
from topicmill.sources.prepared import sample_rows
from topicmill.store.parts import TOKENS
from topicmill.store.paths import PREPROCESSOR, Workspace
from topicmill.tasks import ingest, preprocess, survey
from topicmill.text.languages import stop_words
from topicmill.text.preprocessor import Preprocessor

WORDS_PER_DOCUMENT = 100
LEAST_DOCUMENTS = 5


def make_documents(count: int) -> list[str]:
    addresses = sample_rows(source_root(None, Path()))
    sentences = [part for row in addresses for part in re.split(r"(?<=[.?!])\s+", row.text)]
    lengths = [len(sentence.split()) for sentence in sentences]
    per_document = round(WORDS_PER_DOCUMENT / np.mean(lengths) + 0.5)
    picks = np.random.default_rng(0).integers(len(sentences), size=(count, per_document))
    return [" ".join(sentences[pick] for pick in row) for row in picks.tolist()]


def seconds(function) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def run_alone(texts: list[str]) -> None:
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        pl.DataFrame({"text": texts}).with_row_index("id").write_csv(workspace.root / "texts.csv")
        settings = "ingest.source=texts.csv", "ingest.id_column=id", "preprocess.max_terms=30000"
        workspace.params.write_text(render(override(Params(), settings)), encoding="utf-8")
        for stage in "survey", "ingest", "preprocess":
            start = time.perf_counter()
            process = psutil.Popen(["topicmill", "stage", stage], cwd=folder, stderr=DEVNULL)
            # Sampled, since a child's own record of its peak starts from its parent's.
            peak = 0
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
            if process.returncode:
                raise SystemExit(f"{stage} failed")
            elapsed = time.perf_counter() - start
            print(f"{len(texts):,} documents, {stage}: {elapsed:.1f} s, {peak / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--alone", action="store_true")
    args = parser.parse_args()
    texts = make_documents(args.documents)
    if args.alone:
        return run_alone(texts)
    # Lower case, letters only, at least three of them, and the same stop words and floor.
    peer = CountVectorizer(
        token_pattern=r"\b[^\W\d_]{3,}\b",
        stop_words=[word for word in stop_words("en") if "'" not in word],
        min_df=LEAST_DOCUMENTS,
    )
    settings = [
        "ingest.source=texts.parquet",
        "preprocess.held_out=0",
        "preprocess.max_terms=200000",
        f"preprocess.min_documents={LEAST_DOCUMENTS}",
    ]
    params = override(Params(), settings)
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        pl.DataFrame({"text": texts}).write_parquet(workspace.root / "texts.parquet")
        survey.run(workspace, params)
        ingest.run(workspace, params)
        ours, theirs = [], []
        for _ in range(args.repeats):
            for tokens in TOKENS:
                shutil.rmtree(tokens.path(workspace), ignore_errors=True)
            ours.append(seconds(lambda: preprocess.run(workspace, params)))
            theirs.append(seconds(lambda: peer.fit_transform(texts)))
        cached = seconds(lambda: preprocess.run(workspace, params))
        terms = set(Preprocessor.load(PREPROCESSOR.path(workspace)).vocabulary)

    words = sum(len(text.split()) for text in texts) / len(texts)
    shared = len(terms & peer.vocabulary_.keys()) / len(terms | peer.vocabulary_.keys())
    print(f"{len(texts):,} documents of {words:.0f} words, median of {args.repeats} runs")
    print(f"CountVectorizer  {np.median(theirs):.2f} s")
    print(f"preprocess       {np.median(ours):.2f} s ({cached:.2f} s with stored tokens)")
    print(f"ratio            {np.median(theirs) / np.median(ours):.1f}")
    print(f"{shared:.1%} of the terms in either vocabulary are in both")


if __name__ == "__main__":
    main()
