"""Fitting and testing ICA components' distributions beside an earlier commit, on one thread.

python -m benchmarks.distribution_speed [--against COMMIT] [--repeats N]

Each version runs in a process of its own, after a warm-up, and they take turns.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.ica_common import reference_table, run_peer
from benchmarks.ica_scaling import synthetic
from benchmarks.refresh_speed import CHECKOUT, unpack
from topicmill import ICATopics

WORK = """
import sys, time
sys.path.insert(0, str(data["package"]))
from topicmill.distributions.fitting import fit_distributions
from topicmill.distributions.goodness import energy_test

def fit(values):
    fits = fit_distributions(values, random_state=0)
    test = energy_test(values, fits[0].family, fits[0].parameters, random_state=0)
    return {fit.family: fit.loglik for fit in fits}, test.p_value

fit(data["manifestos"][0][:200])
result = {}
for name in sorted(set(data) - {"package"}):
    started = time.perf_counter()
    fits = [fit(values) for values in data[name]]
    result[name] = time.perf_counter() - started, fits
"""


def agreement(old: list, new: list) -> str:
    """Of each component's log-likelihoods, which come best first, and its p-value."""
    pairs = list(zip(old, new, strict=True))
    gains = np.array([now[f] - before[f] for (before, _), (now, _) in pairs for f in before])
    same = sum(next(iter(before)) == next(iter(now)) for (before, _), (now, _) in pairs)
    return (
        f"same best family in {same} of {len(pairs)}; of {len(gains)} log-likelihoods "
        f"{(gains < -0.01).sum()} are lower by over 0.01 and {(gains > 0.01).sum()} higher, from "
        f"{gains.min():+.3f} to {gains.max():+.3f}; p-values differ by at most "
        f"{max(abs(before - now) for (_, before), (_, now) in pairs):.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="c4f0f4d")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    components = {
        "manifestos": reference_table("manifesto_components").to_numpy().T,
        "generated": ICATopics(12, random_state=0).fit(synthetic(20_000, 10_000)).components_,
    }
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as folder:
        versions = unpack(args.against, Path(folder)), CHECKOUT / "src"
        rounds = [
            [run_peer(sys.executable, WORK, package=str(code), **components) for code in versions]
            for _ in range(args.repeats)
        ]
    for name, values in components.items():
        before, now = (median(pair[side][name][0] for pair in rounds) for side in (0, 1))
        print(f"{name}, {len(values)} components of {values.shape[1]:,} terms")
        print(f"  {before:.2f} s before, {now:.2f} s now: {before / now:.1f} times as fast")
        print(f"  {agreement(*(side[name][1] for side in rounds[0]))}")


if __name__ == "__main__":
    main()
