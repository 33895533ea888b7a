"""The tests' own packages must not hide one that a plain install lacks."""

import re
import tomllib
from pathlib import Path

import pytest

from topicmill.comparison import store
from topicmill.releases import manifest

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("module", [manifest, store])
def test_the_libraries_whose_versions_are_recorded_are_dependencies(module):
    required = {re.split("[<>=]", line)[0] for line in PROJECT["project"]["dependencies"]}
    assert set(module._LIBRARIES) <= required
