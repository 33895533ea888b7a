import json
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.support import free_port
from topicmill.naming.language_model import KEY_VARIABLE, describe_topics
from topicmill.naming.phrases import TopicSample

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH"),
]

MODEL, KEY = "HuggingFaceTB/SmolLM2-135M-Instruct", "a-made-up-key"


def write_gguf(folder, path):
    """The makers' weights in llama.cpp's format. Its own converter is not in its packages."""
    import gguf
    from safetensors.torch import load_file

    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(folder / "model.safetensors").items():
        if n_heads := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, where transformers rotates two halves.
            weight = weight.view(n_heads, 2, -1, weight.shape[1]).transpose(1, 2).flatten(0, 2)
        weight = weight.half() if weight.ndim == 2 else weight.float()
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def llama_url(tmp_path_factory):
    from huggingface_hub import hf_hub_download

    tmp_path = tmp_path_factory.mktemp("llama")
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        folder = Path(hf_hub_download(MODEL, name)).parent
    model, log, port = tmp_path / "model.gguf", tmp_path / "server.log", free_port()
    write_gguf(folder, model)
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} -t 1 -c 1024 -np 1"
    with (
        log.open("w") as output,
        subprocess.Popen(
            ["llama-server", "-m", model, *options.split()], stdout=output, stderr=output
        ) as server,
    ):
        try:
            url, deadline = f"http://127.0.0.1:{port}/v1", time.monotonic() + 120
            while True:
                with suppress(httpx.TransportError):
                    if httpx.get(f"{url}/health").is_success:
                        break
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield url
        finally:
            server.terminate()
            model.unlink()


def test_a_real_server_names_topics(llama_url, monkeypatch, caplog):
    topics = [
        TopicSample(["I lost my card.", "My card was stolen, please block it."], ["card", "lost"]),
        TopicSample(["Will it rain today?", "What is the weather forecast?"], ["weather", "rain"]),
    ]
    names, answers = ["lost card, stolen", "weather forecast, rain"], {}

    def describe(key):
        monkeypatch.setenv(KEY_VARIABLE, key)
        return describe_topics(topics, names, url=llama_url, model=MODEL, answers=answers)

    assert [each.name for each in describe("another-key")] == names
    assert "status 401" in caplog.text
    described = describe(KEY)
    assert all(each.summary for each in described)
    assert "card" in described[0].name.lower() and "weather" in described[1].name.lower()
    assert describe("another-key") == described
