"""Resolves a config, once: from its layers, its first weights and the defaults to every setting."""

import functools
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from omega_env._utils.errors import InputError
from omega_env.agents.names import refuse_imports
from omega_env.arena.run_folders import log_weights
from omega_env.batching.planes import observer_for
from omega_env.networks.planes import COMPILED_PLANES, GRAPH, GROUPS
from omega_env.networks.stored import BOARD, Blueprint, Stored, read_stored
from omega_training.config import layers
from omega_training.config.layers import Dumper, Layer, Overrides, Settings, Source
from omega_training.config.schema import BOARD_KEYS, FORMAT_VERSION, Config, sections, validated
from omega_training.config.values import MAX_WHOLE, stretched
from omega_training.pretrained import weights_file

_log = logging.getLogger(__name__)

#: The migration: a config of format 1 has these under it, and nothing of `defaults.yaml`.
_FORMAT_1 = {
    "algorithm": "ppo",
    "steps": 1_000_000,
    "network": {"name": BOARD},
    "selfplay": {
        "rollout": 8,
        "batch_size": 512,
        "average_actions": False,
        "value_weight": 2.0,
        "win_weight": 0.25,
    },
    "variants": [{"when": {"network": GRAPH}, "use": {"network.options.symmetric": False}}],
}


def make_config(source: Source, overrides: Overrides = ()) -> Config:
    """A checked config from a preset's name, a file, a dict or a `Config`.

    `overrides` are by dotted key, as in `{"game.size": 6}` or `["game.size=6"]`. A `Config` from
    here is already fitted to its game and its steps, so to fit a preset to others, give its name.
    """
    return resolve(source, overrides)


def load_config(path: Path, overrides: Overrides = ()) -> Config:
    """A checked config from a YAML file, with `overrides` as in `make_config`."""
    return resolve(Path(path), overrides)


def dump_config(config: Config) -> str:
    """Every setting that is in use, as YAML that `load_config` reads back."""
    is_resolved = config.model_fields_set >= Config.model_fields.keys()
    values = (config if is_resolved else resolve(config)).in_use()
    return yaml.dump(values, Dumper=Dumper, sort_keys=False)


def resolve(
    source: Source, overrides: Overrides = (), saved: Stored | None = None, to_train: bool = False
) -> Config:
    """The defaults, then each layer with its variants, and then the overrides, which win.

    For a stored run, `saved` is its latest checkpoint. `to_train` refuses what only a run minds:
    an agent whose module only a file asks to import, and another network than that of its weights.
    """
    stack, changes = layers.layers_of(source), dict(layers.parsed_overrides(overrides))
    if saved:  # a file that names no format is read as it was when the run began
        stack.insert(0, Layer({"format": saved.notes.get("config_format", 1)}))

    # Variants and defaults depend on the algorithm, the game and the network, so those come first.
    outline = _outline(layers.merged(stack, changes))
    _check_is_used(outline, changes)
    for key in changes.keys() & {"schedule_steps", "variants"}:  # which speak of the source itself
        setattr(stack[-1], key, getattr(outline, key))
    said = layers.merged(stack, changes, _facts(outline, _weights(outline, saved)))

    outline = _outline(said)  # a variant may have changed any of them
    weights = _weights(outline, saved)
    defaults = _defaults(outline, _facts(outline, weights))
    if said.keys() & {("selfplay", "rollout"), ("selfplay", "batch_size")}:
        defaults.pop(("selfplay", "ramp_steps"), None)  # it would shrink what was asked for
    settings = defaults | said
    config = validated(layers.nested(settings))
    if weights:
        config = config.with_blueprint(weights if saved else _widened(weights, config))
    if to_train:
        for value, layer in said.values():
            if layer.file:
                refuse_imports(value, layer.file)
        if weights:
            _check_shape(said, config)
        if not saved:
            log_weights(config.init)
    return _fitted_to_length(config, settings)


def _outline(said: Settings) -> Config:
    """The config as it is written, with the algorithm and the network that this implies."""
    config = validated(layers.nested(said))
    if config.format == 1:
        return validated(layers.nested(layers.merged([Layer(_FORMAT_1)]) | said))
    if config.planes and "name" not in config.network.model_fields_set:
        graph_sees_them = observer_for(config.make_game(), config.planes).sets[0] in COMPILED_PLANES
        return config if graph_sees_them else validated(layers.nested(said) | {"network": BOARD})
    return config


def _check_is_used(config: Config, changes: Mapping[str, Any]) -> None:
    for key in changes:
        section, _, inner = key.partition(".")
        if key == "extends":
            raise InputError("--set extends has no effect; name that config in place of this one")
        if section in sections() and section != config.algorithm:
            raise InputError(f"--set {key} has no effect while algorithm is {config.algorithm}")
        if section == "network" and inner in BOARD_KEYS and config.network.name != BOARD:
            raise InputError(
                f"--set {key} has no effect on the network {config.network.name!r}; "
                "its own arguments go under network.options"
            )


def _weights(config: Config, saved: Stored | None) -> Blueprint | None:
    """The network and planes of a stored run, or of `init`. If it is missing, training says so."""
    if saved:
        return saved.blueprint
    if config.init is None or not (file := weights_file(config.init, config.make_game())).exists():
        return None
    return read_stored(file).blueprint


def _facts(outline: Config, weights: Blueprint | None) -> dict[str, Any]:
    """What the conditions of a variant are compared with."""
    game = outline.make_game()
    return game.options | {
        "game": game.name,
        "algorithm": outline.algorithm,
        "network": (weights or outline.network).name,
        "init": outline.init is not None,
    }


def _widened(weights: Blueprint, config: Config) -> Blueprint:
    """Better planes only add weights, so a network of the planes `graph` can take them up."""
    are_better = config.planes in (GROUPS, config.make_game().best_planes)
    if (weights.name, weights.planes) == (GRAPH, GRAPH) and config.planes and are_better:
        return weights._replace(planes=config.planes)
    return weights


@functools.cache
def _tuned() -> Layer:
    return Layer.read(Path(__file__).with_name("defaults.yaml"))


def _defaults(outline: Config, facts: Mapping[str, Any]) -> Settings:
    chosen = {"algorithm": outline.algorithm, "network": outline.network.name}
    if outline.format == 1:
        stack = [Layer(_FORMAT_1 | chosen)]
    else:
        planes = outline.make_game().best_planes if facts["network"] == GRAPH else None
        stack = [Layer(chosen | {"planes": planes}), _tuned()]
    unused = sections().keys() - {outline.algorithm}
    if outline.network.name != facts["network"]:  # its options are those of the first weights
        unused.add("network")
    defaults = layers.merged(stack, facts=facts)
    return {key: one for key, one in defaults.items() if key[0] not in {*unused, "schedule_steps"}}


def _check_shape(said: Settings, config: Config) -> None:
    """A run that has weights to start from has their network and planes, whatever is said."""
    shape = layers.merged([Layer({"network": config.in_use()["network"], "planes": config.planes})])
    for key, (wanted, _) in said.items():
        actual, name = shape[key].value if key in shape else None, ".".join(map(str, key))
        if key[0] not in ("network", "planes") or wanted in (actual, None):
            continue
        if config.init is None:
            raise cannot_change(f"{name} from {json.dumps(actual)} to {json.dumps(wanted)}")
        if key in shape:
            reason = "the run keeps the shape of the weights that it starts from"
            _log.warning("%s is %s, not %s: %s", name, actual, wanted, reason)


def cannot_change(what: str) -> InputError:
    return InputError(
        f"a resumed run cannot change {what}; start a new run from this one with --init"
    )


def _fitted_to_length(config: Config, settings: Settings) -> Config:
    """Each schedule is stretched from the length that its own layer is written for."""
    values = config.model_dump(exclude_unset=True) | config.in_use()
    if config.minutes is None:
        if config.steps == MAX_WHOLE:
            raise InputError("without its minutes this run would never end; set steps too")
        length, values["schedule_steps"] = config.steps, None
    elif config.schedule_steps is None and (config.format == 1 or ("schedule_steps",) in settings):
        length = config.steps
    else:  # the schedules follow the clock
        counter = settings["steps",].layer
        length = config.schedule_steps or counter.schedule_steps or config.steps
        values["schedule_steps"] = length
        if counter.schedule_steps and counter.values.get("minutes") is None:
            values["steps"] = MAX_WHOLE  # minutes that are asked for take the place of a preset's
    lengths = {key: layer.schedule_steps for key, (_, layer) in settings.items()}
    values = stretched(values, lengths, length)
    return validated(values | {"format": FORMAT_VERSION, "extends": None, "variants": []})
