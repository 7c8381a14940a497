"""The layers of a config, read from YAML as people write it, and how they merge."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from omega_env._utils.errors import InputError, refuse_newer
from omega_env._utils.files import read_text
from omega_env.agents.names import name_of
from omega_env.core.grid import parse_map
from omega_env.games import DEFAULT_GAME
from omega_env.networks.planes import GRAPH
from omega_training.config import schema
from omega_training.config.schema import FORMAT_VERSION, Config
from omega_training.config.values import DOTTED_THOUSANDS
from omega_training.preset_files import config_file

_SCIENTIFIC = re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$")
#: What YAML says of a stray or a missing space.
_MISALIGNED = re.compile("mapping values are not allowed|<block|expected ':'")


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        # Aliases can make a short file stand for an enormous one.
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(
                problem="aliases are not supported", problem_mark=self.get_mark()
            )
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for written, _ in node.value:
            key = self.construct_object(written)
            if key in seen:
                problem = f"{written.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=written.start_mark)
            seen.add(key)
        return mapping


def _integer(loader: _Loader, node: Any) -> int | str:
    """YAML 1.1 would read 010 as eight, and 1:30 as ninety."""
    try:
        return int(node.value.replace("_", ""))
    except ValueError:
        return str(node.value)


def _decimal(loader: _Loader, node: Any) -> float | str:
    """What can be read two ways stays text, so that a key for whole numbers can refuse it."""
    if ":" in node.value or DOTTED_THOUSANDS.fullmatch(node.value):
        return str(node.value)
    return loader.construct_yaml_float(node)


def _scientific(loader: _Loader, node: Any) -> float:
    """YAML 1.1 would read 3e-4 as text."""
    number = float(node.value.replace("_", ""))
    return int(number) if number.is_integer() else number


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)
_Loader.add_constructor("tag:yaml.org,2002:float", _decimal)
_Loader.add_constructor("!scientific", _scientific)
_Loader.add_implicit_resolver("!scientific", _SCIENTIFIC, list("-+.0123456789"))
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("[Nn]one$"), list("Nn"))


class Dumper(yaml.SafeDumper):
    # So that it quotes any text that the loader would take for something else, such as 3e-4.
    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers


def _parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text.expandtabs(2), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = " ".join(filter(None, [error.context, error.problem]))
        if _MISALIGNED.search(problem):
            problem = (
                "this line or the one before is not 'key: value' in line with its neighbours; "
                "check the indentation, and the space after each colon"
            )
        raise InputError(f"{source}{line}: {problem}") from error
    except Exception as error:  # PyYAML's constructors raise all kinds, given a tag that misfits
        raise InputError(f"{source} is not readable YAML") from error


#: A preset's name, a file, the values that a file would hold, or a config.
Source = str | os.PathLike[str] | Mapping[str, Any] | Config
#: Values by dotted key, or text as `--set` takes it.
Overrides = Mapping[str, Any] | Sequence[str]

_NAMED = {"game": DEFAULT_GAME, "network": GRAPH}
_FOLDED_MAP = re.compile(r"[.#]+( +[.#]+)+\n?")


class Layer:
    """What one file or dict says. `file` is None where the caller gave the values."""

    def __init__(self, values: Mapping[str, Any], file: Path | None = None) -> None:
        self.values, self.file = schema.spelt_out(_plain(values)), file
        self.folder = file.parent if file else Path()
        if isinstance(values.get("format"), int):
            refuse_newer(f"{file or 'the config'} has format", values["format"], FORMAT_VERSION)
        keys = self.values.keys() & {"extends", "variants", "schedule_steps"}
        header = schema.validated({key: self.values[key] for key in keys})
        self.extends, self.variants = header.extends, header.variants
        self.schedule_steps = header.schedule_steps

    @classmethod
    def read(cls, file: Path) -> "Layer":
        values = _parse_yaml(read_text(file, "config"), str(file))
        if not isinstance(values, dict):
            raise InputError(f"{file} holds no settings, such as 'steps: 100000'")
        return cls(values, file)


class Setting(NamedTuple):
    value: Any
    layer: Layer  # that gave it


#: By the path to each value, as ("game", "size"). A schedule or a list is one value.
Settings = dict[tuple[Any, ...], Setting]


def layers_of(source: Source) -> list[Layer]:
    """The source's own layer comes last, after all that it extends."""
    if isinstance(source, Config):
        # It has a section for every algorithm, so those do not tell which it means.
        layers = [Layer(source.model_dump(exclude_unset=True) | {"algorithm": source.algorithm})]
    elif isinstance(source, Mapping):
        layers = [Layer(source)]
    elif isinstance(source, str | os.PathLike):
        layers = [Layer.read(config_file(source))]
    else:
        raise InputError(f"a config is a preset's name, a file, a dict or a Config, not {source!r}")
    while (name := layers[0].extends) is not None:
        file = config_file(name, beside=layers[0].folder)
        if any(layer.file and layer.file.samefile(file) for layer in layers):
            raise InputError(f"config key 'extends': {file} extends itself")
        layers.insert(0, Layer.read(file))
    return layers


def parsed_overrides(overrides: Overrides) -> Iterator[tuple[str, Any]]:
    if isinstance(overrides, Mapping):
        yield from ((str(key), _plain(value)) for key, value in overrides.items())
        return
    for assignment in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, text = str(assignment).partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, not {assignment!r}")
        yield key.strip(), _parse_yaml(text, f"--set {key}")


def merged(
    layers: Sequence[Layer],
    changes: Mapping[str, Any] | None = None,
    facts: Mapping[str, Any] | None = None,
) -> Settings:
    """Each layer, with those of its variants that suit the `facts`, and then the `changes`."""
    settings: Settings = {}
    for layer in layers:
        _add(settings, _flat(layer.values, layer))
        for variant in layer.variants:
            if facts and all(_is_among(facts.get(key), one) for key, one in variant.when.items()):
                _assign(settings, variant.use, layer)
    if changes:
        overrides = Layer({})
        overrides.folder = layers[-1].folder
        _assign(settings, changes, overrides)
    return settings


def _is_among(fact: Any, wanted: Any) -> bool:
    return fact in (wanted if isinstance(wanted, list) else [wanted])


def nested(settings: Settings) -> dict[str, Any]:
    """The values as a file would hold them."""
    values: dict[str, Any] = {}
    for (*parents, name), (value, layer) in settings.items():
        section = values
        for parent in parents:
            if not isinstance(section.get(parent), dict):
                section[parent] = {}
            section = section[parent]
        section[name] = _with_maps(name, value, layer.folder)
    return values


def _flat(values: Mapping[Any, Any], layer: Layer, at: tuple[Any, ...] = ()) -> Settings:
    settings: Settings = {}
    for name, value in values.items():
        key = (*at, name)
        if isinstance(value, dict | None) and schema.holds_keys(".".join(map(str, key))):
            settings |= _flat(value or {}, layer, key)
        else:
            settings[key] = Setting(value, layer)
    return settings


def _assign(settings: Settings, values: Mapping[str, Any], layer: Layer) -> None:
    """Values by dotted key. A section that is given whole replaces the one that was there."""
    given: Settings = {}
    for dotted, value in values.items():
        *parents, name = dotted.split(".")
        if (parent := ".".join(parents)) in schema.config_keys() and not schema.holds_keys(parent):
            raise InputError(f"--set {dotted}: {parent} has no keys of its own; set it as a whole")
        if dotted in _NAMED:
            value = schema.spelt_out({dotted: value})[dotted]
        for either in (settings, given):
            _drop(either, (*parents, name))
        given |= _flat({name: value}, layer, tuple(parents))
    _add(settings, given)


def _add(settings: Settings, given: Settings) -> None:
    """Naming another game or network drops the options of the one before."""
    for section, default in _NAMED.items():
        name = section, "name"
        before = settings[name].value if name in settings else default
        if name in given and given[name].value != before:
            _drop(settings, (section,))
    settings |= given


def _drop(settings: Settings, section: tuple[str, ...]) -> None:
    for key in [key for key in settings if key[: len(section)] == section]:
        del settings[key]


def _plain(value: Any) -> Any:
    """A copy in the types that YAML holds, since a sweep may give NumPy's numbers and paths."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return name_of(value) if isinstance(value, os.PathLike) else value


def _with_maps(key: object, value: Any, folder: Path) -> Any:
    """With every `board_map` written out, so that a run does not depend on the map's file."""
    if isinstance(value, dict):
        return {name: _with_maps(name, inner, folder) for name, inner in value.items()}
    if isinstance(value, list):
        return [_with_maps(None, inner, folder) for inner in value]
    if key != "board_map" or not isinstance(value, str):
        return value
    if _FOLDED_MAP.fullmatch(value):
        raise InputError(
            "YAML has joined the rows of board_map into one line; "
            "write 'board_map: |' with the rows indented below it"
        )
    beside = folder / value.strip()
    return parse_map(beside if os.path.isfile(beside) else value).to_map()
