"""The choice between the CPU and a GPU, and what happens when the GPU fails."""

import ctypes
import logging
import sys
import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.ecrtm.backend import Backend, Corpus, Result
from topicmill.ecrtm.cpu import CPU, with_threads
from topicmill.ecrtm.initial import initial_weights
from topicmill.ecrtm.recipe import Recipe
from topicmill.ecrtm.training import train
from topicmill.errors import InputError, TopicmillError

# The share by which a sound device's losses may differ from the CPU's, through rounding.
_TOLERANCE = 0.01

logger = logging.getLogger(__name__)


class Device:
    """Where a fit trains. A GPU that was named must work; `auto` falls back on the CPU."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._backend: Backend = CPU
        if name == "cpu" or (name == "auto" and not _has_cuda_driver()):
            return
        try:
            if gpu := _find_gpu(name):
                _check(gpu)
                self._backend = gpu
        except Exception as error:  # CUDA's libraries raise errors of many kinds.
            self._give_up(error, "failed its self-check")

    def run(
        self, work: Callable[[Backend], Result], rng: np.random.Generator, n_terms: int
    ) -> Result:
        """`work` draws from `rng`, which is put back, so a second try is as if on `cpu`."""
        if self._backend is not CPU:
            state = rng.bit_generator.state
            try:
                return work(self._backend)
            except Exception as error:
                is_full = "out of memory" in str(error)
                self._give_up(error, "ran out of memory" if is_full else "failed in training")
            rng.bit_generator.state = state
        with with_threads(len(CPU.blocks(n_terms))) as cpu:
            return work(cpu)

    def _give_up(self, error: Exception, what: str) -> None:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0] or type(error).__name__
        if self._name == "auto":
            logger.warning("The GPU %s (%s), so ECRTM trains on the CPU.", what, cause)
        elif isinstance(error, InputError):
            raise error
        else:
            raise TopicmillError(
                f"The device {self._name} {what} ({cause}). Set the device to auto or cpu."
            ) from error


def _find_gpu(name: str) -> Backend | None:
    import torch

    from topicmill.ecrtm.cuda import TorchBackend

    n_gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "auto":
        return TorchBackend("cuda:0") if n_gpus else None
    if (torch.device(name).index or 0) >= n_gpus:
        raise InputError(
            f"The device {name} is not available: torch {torch.__version__} sees {n_gpus} GPUs. "
            "Set the device to auto or cpu, or install a CUDA build of torch."
        )
    return TorchBackend(name)


def _has_cuda_driver() -> bool:
    """Asked first, because importing torch can take longer than a small fit."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _check(gpu: Backend) -> None:
    try:
        agrees = np.allclose(_trial_losses(gpu), _trial_losses(CPU), rtol=_TOLERANCE)
    except InputError:  # Its advice is on settings, and the trial has its own.
        agrees = False
    if not agrees:
        raise ArithmeticError("its results differ from the CPU's")


def _trial_losses(backend: Backend) -> list[float]:
    """Of eight steps on a tiny corpus, at a rate at which each must change the next one's loss."""
    rng, n_topics = np.random.default_rng(0), 4
    rates = np.kron(np.eye(n_topics), np.ones((8, 10))) + 0.05
    counts = sparse.csr_array(rng.poisson(rates).astype(np.float32))
    corpus = Corpus(counts, counts.data, None)
    recipe = Recipe(steps=8, batch_size=16, hidden_units=16, learning_rate=0.02)
    words = normalize(rng.standard_normal((counts.shape[1], 8)))
    start, _ = initial_weights(corpus, words, n_topics, recipe, rng)
    sizes = np.full(n_topics, 1 / n_topics, np.float32)
    with warnings.catch_warnings(action="ignore"):
        return [epoch["loss"] for epoch in train(backend, corpus, start, sizes, recipe, rng)[1]]
