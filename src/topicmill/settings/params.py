"""params.yaml: one model for all settings, with errors that name the key and the remedy."""

import difflib
import json
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import lru_cache
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.nodes import Node
from ruamel.yaml.reader import ReaderError

from topicmill.core.formats import FORMAT_VERSION, require_known_version
from topicmill.errors import InputError
from topicmill.settings.sections import (
    CompareSettings,
    ComputeSettings,
    DriftSettings,
    EcrtmSettings,
    EmbedSettings,
    EvaluateSettings,
    GateSettings,
    IcaSettings,
    IngestSettings,
    LanguageModelSettings,
    PreprocessSettings,
    RefreshSettings,
    ReportSettings,
    Section,
    SentimentSettings,
)

_URLS = ("ingest.source", "evaluate.reference", "language_model.url")


class Params(Section):
    format_version: int = Field(FORMAT_VERSION, description="The workspace's format. Leave it.")
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same results.")
    ingest: IngestSettings = Field(default_factory=IngestSettings)
    preprocess: PreprocessSettings = Field(default_factory=PreprocessSettings)
    embed: EmbedSettings = Field(default_factory=EmbedSettings)
    sentiment: SentimentSettings = Field(default_factory=SentimentSettings)
    train_ecrtm: EcrtmSettings = Field(default_factory=EcrtmSettings)
    train_ica: IcaSettings = Field(default_factory=IcaSettings)
    evaluate: EvaluateSettings = Field(default_factory=EvaluateSettings)
    language_model: LanguageModelSettings = Field(default_factory=LanguageModelSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    compare: CompareSettings = Field(default_factory=CompareSettings)
    drift: DriftSettings = Field(default_factory=DriftSettings)
    gate: GateSettings = Field(default_factory=GateSettings)
    refresh: RefreshSettings = Field(default_factory=RefreshSettings)
    compute: ComputeSettings = Field(default_factory=ComputeSettings)


def load_params(path: Path) -> Params:
    values = read_yaml(path)
    if isinstance(version := values.get("format_version"), int):
        require_known_version(version, path)
    return _checked(values, path.name)


def read_yaml(path: Path, loader: str = "safe") -> dict[Any, Any]:
    """The mapping in a YAML file that users edit."""
    with _reading(path):
        values = deepcopy(_parsed(path, path.read_bytes(), loader))
    if not isinstance(values, dict | None):
        raise InputError(f"{path.name} must hold lines of the form `key: value`.")
    return values or {}


# A refresh reads its settings a dozen times, and the parser is slow.
@lru_cache(maxsize=8)
def _parsed(path: Path, content: bytes, loader: str) -> Any:
    yaml, file = YAML(typ=loader), BytesIO(content)
    yaml.preserve_quotes, file.name = True, str(path)
    return yaml.load(file)


def dump_yaml(values: Any) -> str:
    yaml, text = YAML(), StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = sys.maxsize
    yaml.dump(values, text)
    return text.getvalue()


def yaml_nodes(path: Path) -> Node | None:
    """The file's tree, in which every value is text and knows its line."""
    with _reading(path), path.open("rb") as file:
        root: Node | None = YAML(typ="base").compose(file)
    return root


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ReaderError as error:
        raise InputError(f"{path.name} cannot be read as text. Save it as UTF-8.") from error
    except YAMLError as error:
        raise InputError(f"{path.name} is not valid YAML. Mend this line:\n{error}") from error


def override(params: Params, assignments: Iterable[str]) -> Params:
    """Apply the command line's `--set section.key=value` options."""
    for assignment in (given := list(assignments)):
        if "=" not in assignment:
            raise InputError(f"--set {assignment} has no value. Write --set KEY=VALUE.")
    pairs = (assignment.partition("=") for assignment in given)
    return merged(params, {key: _parse_value(text) for key, _, text in pairs}, "--set")


def merged(params: Params, settings: Mapping[str, Any], origin: str = "settings") -> Params:
    """With these values. Their keys are those of params.yaml, nested or with dots."""
    values = params.model_dump()
    for key, value in flattened(settings).items():
        if key not in _known_keys():
            raise InputError(f"{origin}: {_unknown(key)}")
        section, _, name = key.rpartition(".")
        (values[section] if section else values)[name] = value
    return _checked(values, origin)


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(settings, Mapping):
        raise InputError('Give the settings as a mapping, such as {"train_ecrtm.topics": 20}.')
    flat: dict[str, Any] = {}
    for key, value in zip(map(str, settings), settings.values(), strict=True):
        is_section = isinstance(value, Mapping) and "." not in key
        flat |= (
            {f"{key}.{name}": own for name, own in value.items()} if is_section else {key: value}
        )
    return flat


def with_source(params: Params, source: str) -> Params:
    return merged(params, {"ingest.source": source}, "The source")


def render(params: BaseModel, indent: str = "") -> str:
    """The text of params.yaml: every key, under its description."""
    text = ""
    for name, field in type(params).model_fields.items():
        value = getattr(params, name)
        if isinstance(value, BaseModel):
            text += f"\n{name}:\n{render(value, '  ')}"
            continue
        for line in textwrap.wrap(field.description or "", 96, break_on_hyphens=False):
            text += f"{indent}# {line}\n"
        text += f"{indent}{name}:{_as_yaml(value)}\n"
    return text


def _as_yaml(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str) and value.isidentifier() and YAML(typ="safe").load(value) == value:
        return f" {value}"
    quoted = json.dumps(value, ensure_ascii=False)
    return " " + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)


def _parse_value(text: str) -> Any:
    """Numbers, booleans and lists are read as such. All else is text, be it `*.csv` or `#`."""
    if text.lower() in ("", "null", "true", "false") or text[0] + text[-1] in ("[]", "{}"):
        with suppress(YAMLError):
            return YAML(typ="safe").load(text)
    with suppress(ValueError):
        if isinstance(number := json.loads(text), int | float):
            return number
    return text


def _checked(values: Mapping[str, Any], origin: str) -> Params:
    # A section whose keys were all deleted reads as null.
    present = {key: value for key, value in values.items() if value is not None}
    try:
        return Params.model_validate(present)
    except ValidationError as error:
        problems = {}
        for problem in error.errors():
            key = ".".join(map(str, problem["loc"][:2]))
            reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
            if problem["type"] in ("extra_forbidden", "invalid_key"):
                problems[key] = _unknown(key)
            elif problem["type"] == "model_type":
                problems[key] = f"{key} is a section: put its keys under it, indented."
            elif key in _URLS:  # Errors are logged and sent, so these are not quoted.
                problems[key] = f"{key} is refused. {reason}."
            elif key in _known_keys():
                problems.setdefault(key, f"{key} cannot be {problem['input']!r}. {reason}.")
            else:
                problems[key] = f"{key}: {reason}."
        raise InputError(f"{origin}: " + "\n".join(problems.values())) from error


def _unknown(key: str) -> str:
    keys = list(_known_keys())
    same_name = [known for known in keys if known.split(".")[-1] == key.split(".")[-1]]
    same_section = [known for known in keys if known.split(".")[0] == key.split(".")[0]]
    candidates = same_name[:1] or same_section or [*keys, *Params.model_fields]
    [nearest] = difflib.get_close_matches(key, candidates, n=1, cutoff=0)
    return f"{key} is not a setting. Did you mean {nearest}?"


def _known_keys() -> Iterator[str]:
    for name, value in Params():
        if isinstance(value, BaseModel):
            yield from (f"{name}.{key}" for key in type(value).model_fields)
        else:
            yield name


def only(params: Params, keys: Iterable[str]) -> Params:
    """A copy in which the sections that these keys do not name are missing."""
    part, sections = params.model_copy(), {key.partition(".")[0] for key in keys}
    for name in Params.model_fields.keys() - sections:
        del vars(part)[name]
    return part
