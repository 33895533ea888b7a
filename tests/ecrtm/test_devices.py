"""The GPU's code path. All but the graph capture runs on torch's CPU device too."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.overrides import TorchFunctionMode

from topicmill import ECRTM
from topicmill.ecrtm import cuda, devices, training
from topicmill.errors import InputError, TopicmillError

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture
def use_torch(monkeypatch):
    """Have torch's CPU device stand in for a GPU."""

    def use(backend=cuda.TorchBackend):
        monkeypatch.setattr(devices, "_has_cuda_driver", lambda: True)
        monkeypatch.setattr(devices, "_find_gpu", lambda _: backend("cpu"))

    return use


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("device", ["torch", pytest.param("cuda", marks=needs_gpu)])
def test_training_agrees_with_the_cpu(planted, use_torch, monkeypatch, device, preset):
    monkeypatch.setattr(cuda, "_STEPS_PER_UPLOAD", 3)
    counts, _ = planted(130)
    sentences = np.random.default_rng(0).normal(size=(130, 6))
    model = ECRTM(4, preset=preset, epochs=4, batch_size=32, device="cpu", random_state=0)
    expected = model.fit_transform(counts, sentence_embeddings=sentences)
    losses, components = [epoch["loss"] for epoch in model.history_], model.components_
    if device == "torch":
        use_torch()
    found = model.set_params(device="cuda").fit_transform(counts, sentence_embeddings=sentences)
    np.testing.assert_allclose([epoch["loss"] for epoch in model.history_], losses, rtol=2e-3)
    np.testing.assert_allclose(found, expected, atol=0.01)
    np.testing.assert_allclose(model.components_, components, atol=0.02)


@pytest.mark.parametrize("regularizer", ["ecr", "dkm_entropy"])
def test_every_step_makes_the_same_calls_and_reads_nothing_back(
    planted, use_torch, monkeypatch, regularizer
):
    """What a CUDA graph needs of the work that it records."""
    steps = []

    class Recorder(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            inputs = [
                a.shape if torch.is_tensor(a) else a
                for a in args
                if np.isscalar(a) or torch.is_tensor(a)
            ]
            steps[-1].append((function.__name__, inputs))
            return function(*args, **(kwargs or {}))

    prepare = cuda._Runner._prepare

    def prepare_recorded(runner):
        take_step = prepare(runner)

        def recorded():
            steps.append([])
            with Recorder():
                take_step()

        return recorded

    monkeypatch.setattr(cuda._Runner, "_prepare", prepare_recorded)
    monkeypatch.setattr(devices, "_check", lambda _: None)
    use_torch()
    ECRTM(4, regularizer=regularizer, epochs=2, batch_size=32, device="cuda").fit(planted(70)[0])
    assert len(steps) == 6
    assert all(step == steps[0] for step in steps)
    reads = {"item", "__bool__", "__float__", "__int__", "__index__", "tolist", "cpu", "nonzero"}
    assert not reads & {name for name, _ in steps[0]}


class Fake(cuda.TorchBackend):
    """Its tensors have a device and a shape, and no values."""

    def put(self, array):
        array = np.ascontiguousarray(array)
        return torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), device=self.device)

    def get(self, array):
        assert array.device == self.device
        return np.full(array.shape, 1e-3, np.float32)


class Astray(Fake):
    def term_inputs(self, features, layer):
        return super().term_inputs(features, layer) + torch.zeros(layer.shape[1])


@pytest.mark.parametrize("backend", [Fake, Astray])
def test_no_tensor_of_a_step_is_on_another_device(planted, monkeypatch, backend):
    monkeypatch.setattr(devices, "_has_cuda_driver", lambda: True)
    monkeypatch.setattr(devices, "_find_gpu", lambda _: backend("meta"))
    monkeypatch.setattr(devices, "_check", lambda _: None)
    # Solving until it converges reads values, once an epoch.
    monkeypatch.setattr(training.Sinkhorn, "catch_up", lambda *_: None)
    model = ECRTM(4, epochs=1, batch_size=64, device="cuda", sinkhorn_max_iter=1)
    sentences = np.random.default_rng(0).normal(size=(64, 6))
    refused = pytest.raises(TopicmillError, match=r"different devices|same device")
    with FakeTensorMode(), refused if backend is Astray else nullcontext():
        model.fit(planted(64)[0], sentence_embeddings=sentences)
        assert len(model.history_) == 1


def test_fixed_iterations_report_their_residual(planted, use_torch):
    use_torch()
    model = ECRTM(4, cluster_sizes=[1, 1, 1, 9], epsilon=1e-4, sinkhorn_max_iter=1, epochs=2)
    with pytest.warns(training.ConvergenceWarning, match="Sinkhorn did not converge"):
        model.set_params(device="cuda").fit(planted(60)[0])


def test_a_missing_gpu_is_refused(planted):
    with pytest.raises(InputError, match="cuda:99 is not available"):
        ECRTM(4, device="cuda:99").fit(planted(60)[0])


class WithoutKernels(cuda.TorchBackend):
    def put(self, array):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")


class WithoutLibraries(cuda.TorchBackend):
    def __init__(self, device):
        raise OSError("libcudnn.so.9: cannot open shared object file")


class NeverLearning(cuda.TorchBackend):
    def adam(self, *_):
        pass


class Overflowing(cuda.TorchBackend):
    def exponentiate(self, *arguments):
        return super().exponentiate(*arguments) * np.nan


class Small(cuda.TorchBackend):
    """It has room for the self-check, and fills up in a fit's second epoch."""

    def get(self, array):
        self.reads = getattr(self, "reads", 0) + 1
        if self.reads == 2 and self.n_documents > 100:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
        return super().get(array)

    def runner(self, step, corpus, state):
        self.reads, self.n_documents = 0, corpus.counts.shape[0]
        return super().runner(step, corpus, state)


@pytest.mark.parametrize(
    ("backend", "cause"),
    [
        (WithoutKernels, "failed its self-check (CUDA error: no kernel image is available)"),
        (WithoutLibraries, "failed its self-check (libcudnn.so.9: cannot open shared object file)"),
        (NeverLearning, "failed its self-check (its results differ from the CPU's)"),
        (Overflowing, "failed its self-check (its results differ from the CPU's)"),
        (Small, "ran out of memory (CUDA out of memory)"),
    ],
)
def test_a_faulty_gpu_stops_only_a_fit_that_named_it(planted, use_torch, caplog, backend, cause):
    counts, _ = planted(130)
    model = ECRTM(4, epochs=3, device="cpu", random_state=0)
    expected = model.fit_transform(counts)
    use_torch(backend)
    np.testing.assert_array_equal(model.set_params(device="auto").fit_transform(counts), expected)
    assert f"The GPU {cause}, so ECRTM trains on the CPU." in caplog.messages
    with pytest.raises(TopicmillError) as error:
        model.set_params(device="cuda").fit(counts)
    assert str(error.value) == f"The device cuda {cause}. Set the device to auto or cpu."


def test_auto_trains_on_a_sound_gpu_and_the_model_loads_without_one(
    planted, use_torch, monkeypatch, caplog, tmp_path
):
    trained = []

    class Watched(cuda.TorchBackend):
        def runner(self, step, corpus, state):
            trained.append(corpus.counts.shape)
            return super().runner(step, corpus, state)

    counts, _ = planted(130)
    use_torch(Watched)
    model = ECRTM(4, epochs=3, random_state=0).fit(counts)
    assert trained[-1] == counts.shape and "GPU" not in caplog.text
    model.set_params(device="cuda:99").save(tmp_path / "model.npz")
    monkeypatch.undo()
    loaded = ECRTM.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.transform(counts), model.transform(counts))
