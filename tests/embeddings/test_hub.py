import hashlib
import json
import time
from http.server import BaseHTTPRequestHandler

import pytest
from huggingface_hub import constants, hf_api

from tests.mock_server import serving
from topicmill.embeddings.files import _download
from topicmill.embeddings.hub import fetch
from topicmill.errors import InputError, PassingError

NAME, COMMIT = "sentence-transformers/tiny", "c0ffee12" * 5


@pytest.fixture
def hub(tiny_model, tmp_path, monkeypatch):
    """A hub with one model. `fault(method, path)` may give a status, "drop" or "cut"."""
    files = {
        path.relative_to(tiny_model).as_posix(): path.read_bytes()
        for path in tiny_model.rglob("*.*")
    }
    files |= {"pytorch_model.bin": b"", "onnx/config.json": b"", "custom.py": b""}
    listing = {"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
    pages = {}
    for revision in ("main", COMMIT):
        pages[f"/api/models/{NAME}/revision/{revision}"] = json.dumps(listing).encode()
        pages |= {f"/{NAME}/resolve/{revision}/{name}": body for name, body in files.items()}

    class Hub(BaseHTTPRequestHandler):
        fault = staticmethod(lambda method, path: None)

        def do_GET(self):
            path = self.path.partition("?")[0]
            fault, body = Hub.fault(self.command, path), pages.get(path, b"")
            if fault == "drop":
                return
            self.send_response(fault if isinstance(fault, int) else 200 if path in pages else 404)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[:100] if fault == "cut" else body)

        do_HEAD = do_GET

    with serving(Hub) as url:
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(time, "sleep", lambda seconds: None)
        yield Hub


def test_a_model_needs_no_network_once_it_is_here(hub):
    name, folder = fetch("tiny")
    assert (name, folder.name) == (NAME, COMMIT)
    assert not {"pytorch_model.bin", "onnx", "custom.py"} & {p.name for p in folder.iterdir()}

    asked = []
    hub.fault = lambda method, path: asked.append(path) or "drop"
    assert fetch(f"{NAME}@{COMMIT}") == (name, folder)
    assert fetch(NAME) == fetch("tiny") == (name, folder)
    assert not asked


@pytest.mark.parametrize("file", [None, "vectors.txt"])
def test_word_vectors_need_no_network_once_they_are_here(hub, tmp_path, file):
    cache = tmp_path / "cache" / "models--some--vectors"
    for place, text in (("refs/main", COMMIT), (f"snapshots/{COMMIT}/vectors.txt", "a 1 2")):
        (cache / place).parent.mkdir(parents=True)
        (cache / place).write_text(text)
    asked = []
    hub.fault = lambda method, path: asked.append(path) or "drop"
    assert _download("some/vectors", file).read_text() == "a 1 2" and not asked


@pytest.mark.parametrize("fault", [503, 429, "drop"])
@pytest.mark.parametrize("where", ["/api/", "model.safetensors"])
def test_a_passing_fault_is_retried(hub, fault, where):
    faults = [fault] * 3
    hub.fault = lambda method, path: faults.pop() if where in path and faults else None
    assert (fetch(NAME)[1] / "model.safetensors").exists()
    assert not faults


@pytest.mark.parametrize(
    ("fault", "where"),
    [(503, "/api/"), ("drop", "/api/"), (503, "tokenizer.json"), ("cut", "model.safetensors")],
)
def test_a_lasting_fault_fails_and_leaves_no_half_of_a_model(hub, tiny_model, fault, where):
    hub.fault = lambda method, path: fault if where in path else None
    with pytest.raises(PassingError, match="could not be downloaded"):
        fetch(f"{NAME}@{COMMIT}")
    hub.fault = lambda method, path: None
    _, folder = fetch(f"{NAME}@{COMMIT}")
    for file in ("model.safetensors", "tokenizer.json"):
        assert (folder / file).read_bytes() == (tiny_model / file).read_bytes()


@pytest.mark.parametrize("model", ["some/other", "other", f"{NAME}@v9", "not a/valid/name"])
def test_an_unknown_model_is_bad_input(hub, model):
    with pytest.raises(InputError, match=f"{model} is not a folder, and Hugging Face has no such"):
        fetch(model)
