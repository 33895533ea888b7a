"""What a new user types and is told."""

import pytest

from tests.support import fit_rows, planted_rows, write_csv
from topicmill.cli import main
from topicmill.pipeline.create import create_workspace
from topicmill.settings.params import load_params


@pytest.mark.integration
@pytest.mark.parametrize("model", ["./model", "sentence-transformers/all-MiniLM-L6-v2"])
def test_a_sentence_models_folder_is_found_from_where_it_was_typed(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").mkdir()
    monkeypatch.setattr(
        "topicmill.embeddings.sentences._fetch", lambda name: (name, tmp_path / "c0")
    )
    source = str(write_csv(tmp_path / "rows.csv", planted_rows(40)))
    workspace = create_workspace(tmp_path / "w", source, [f"embed.sentences={model}"])
    expected = str(tmp_path / "model") if model == "./model" else f"{model}@c0"
    assert load_params(workspace.params).embed.sentences == expected


def test_init_says_how_to_turn_masking_off(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("topicmill.pipeline.create._call", lambda *_: None)
    (tmp_path / "w" / ".dvc").mkdir(parents=True)
    (tmp_path / "w" / ".dvc" / "config").touch()
    source = str(write_csv(tmp_path / "rows.csv", planted_rows(40)))
    assert main(["init", str(tmp_path / "w"), "--source", source, "--set", "embed.sentences="]) == 0
    assert "set report.mask_personal_data to false" in capsys.readouterr().out


def test_more_topics_than_the_vocabulary_can_tell_apart_get_a_warning(caplog):
    fit_rows(planted_rows(200), "train_ecrtm.topics=9")
    assert "has only 120. Set train_ecrtm.topics to 8 or fewer." in caplog.text
