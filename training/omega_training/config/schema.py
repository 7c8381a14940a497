"""The keys of any run's config, and what is wrong with one, in one line and in its own terms."""

import difflib
import functools
import json
from typing import Annotated, Any, Literal, Self, get_args

import pydantic
from pydantic import BeforeValidator, ConfigDict, Field, create_model, model_validator
from pydantic.fields import FieldInfo

from omega_env._utils.errors import InputError, one_of, unknown
from omega_env._utils.registry import Registry
from omega_env.batching.threads import MAX_THREADS
from omega_env.core.game import Game
from omega_env.games import DEFAULT_GAME, game_names, game_options, game_versions, make_game
from omega_env.networks.planes import GRAPH
from omega_env.networks.stored import BOARD, MAX_BLOCKS, MAX_CHANNELS, Blueprint
from omega_training.config.values import Count, Positive, Schedule, Section, Step, Weight, Whole

FORMAT_VERSION = 2
BOARD_KEYS = ("channels", "blocks")

#: Each one's `Learner`, and the section that it adds to a config under its name.
ALGORITHMS = Registry[tuple[type[Any], type[Section]]](
    "algorithm", "omega_training.register_algorithm", built_in="omega_training.algorithms"
)


def spelt_out(values: dict[str, Any]) -> dict[str, Any]:
    """With the short forms written in full, and the algorithm and network that they imply."""
    values = dict(values)
    if isinstance(game := values.get("game"), Game):
        values["game"] = {"name": game.name, "version": game.version, **game.options}
    elif "game" in values and game is None:
        values["game"] = {}
    for section in ("game", "network"):
        if isinstance(values.get(section), str):
            values[section] = {"name": values[section]}
    if isinstance(network := values.get("network"), dict) and network.keys() & BOARD_KEYS:
        values["network"] = {"name": BOARD} | network
    if "algorithm" not in values and (given := [name for name in sections() if name in values]):
        if len(given) > 1:
            raise InputError(
                f"the config has sections for {' and '.join(given)}; "
                f"choose one, as with 'algorithm: {given[0]}'"
            )
        values["algorithm"] = given[0]
    return values


def _as_a_file_holds_them(options: Any) -> Any:
    try:
        return {} if options is None else json.loads(json.dumps(options, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ValueError(f"a checkpoint holds only numbers, text and lists ({error})") from error


class Network(Section):
    name: str = Field(
        default=GRAPH, description="A registered network. `channels` or `blocks` imply `board`."
    )
    options: Annotated[dict[str, Any], BeforeValidator(_as_a_file_holds_them)] = Field(
        default={}, description="Arguments for a network other than `board`."
    )
    channels: Count = Field(default=32, le=MAX_CHANNELS, description="The width of `board`.")
    blocks: Step = Field(default=2, le=MAX_BLOCKS, description="The residual blocks of `board`.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.name == BOARD and self.options:
            raise ValueError(
                f"the network {BOARD!r} takes network.channels and network.blocks, and no "
                "options; for another network, set network.name"
            )
        return self


class Evaluation(Section):
    every: Count = Field(default=100_000, description="Steps between evaluations.")
    games: Count = Field(default=200, le=100_000, description="For each opponent, and the ladder.")
    opponents: list[str] = Field(
        default=["random", "greedy", "heuristic"], min_length=1, description="Agent names."
    )
    ladder: str | None = Field(
        default="auto",
        description="A name or a file, for the `rating`. `auto` is the game's, if it has one.",
    )


class Variant(Section):
    when: dict[str, Any] = Field(
        description="A value, or a list of them, for `game`, `algorithm`, `network` or a game's "
        "option. `init` is true or false."
    )
    use: dict[str, Any] = Field(description="Values by dotted key.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        options = {option for name in game_versions() for option in game_options(name)}
        for key in self.when:
            one_of("condition", key, ["game", "algorithm", "network", "init", *sorted(options)])
        return self


class Config(Section):
    """Every setting of a run. Each algorithm's section is an attribute, such as `config.ppo`."""

    model_config = ConfigDict(extra="allow")

    format: Literal[1, 2] = Field(default=2, description="With 1, the defaults are release 0.2's.")
    extends: str | None = Field(default=None, description="A preset or a file to start from.")
    algorithm: str = Field(
        default="selfplay",
        description="A registered algorithm. Only its section is used, and a lone one implies it.",
    )
    game: dict[str, Any] = Field(
        default={"name": DEFAULT_GAME}, description="The game's `name`, and its options."
    )
    seed: Whole = Field(default=0, ge=0, lt=2**63, description="Decides all that is random.")
    steps: Count = Field(default=1_700_000, description="The run ends on reaching this many.")
    minutes: Positive | None = Field(
        default=None, description="Or it ends after this much training, not counting evaluation."
    )
    schedule_steps: Count | None = Field(
        default=None,
        description="The length that the schedules are written for. They then stretch to fit.",
    )
    init: str | None = Field(
        default=None,
        description="Weights to start from. Their network and planes replace the config's, "
        "except that weights of the planes `graph` can take up the game's best planes.",
    )
    learning_rate: Schedule = Field(default={0: 2e-3}, description="A schedule.")
    optimiser: Literal["muon", "muon-shampoo", "adamw"] = Field(
        default="muon",
        description="What trains the network's hidden matrices: `muon`, `muon-shampoo` or "
        "`adamw`. AdamW trains the rest.",
    )
    weight_decay: Weight = Field(default=0.01, description="Of the hidden matrices.")
    checkpoint_every: Count = Field(default=100_000, description="Steps between saves.")
    snapshot_every: Count | None = Field(
        default=None, description="Steps between the weights that are kept in `snapshots/`."
    )
    device: str = Field(default="auto", description="A torch device. `auto` is CUDA if it works.")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        default="auto",
        description="`auto` is bfloat16 where both the processor and the network have it.",
    )
    threads: Count | None = Field(
        default=None, le=MAX_THREADS, description="Torch's threads. By default it chooses."
    )
    planes: str | None = Field(
        default=None,
        description="What the network sees. `graph` takes the game's best, and `board` `features`.",
    )
    network: Network = Field(default=Network(), description="Which network is trained.")
    evaluation: Evaluation = Field(default=Evaluation(), description="How the run is measured.")
    variants: list[Variant] = Field(default=[], description="Settings for some games only.")

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, values: Any) -> Any:
        return spelt_out(values) if isinstance(values, dict) else values

    @model_validator(mode="after")
    def _read_sections(self) -> Self:
        given = self.model_extra
        assert given is not None
        ALGORITHMS[self.algorithm]
        # A section that has no defaults is asked for only by its own algorithm.
        wanted = tuple(
            (name, section)
            for name, section in sections().items()
            if name in (self.algorithm, *given)
            or not any(field.is_required() for field in section.model_fields.values())
        )
        given.update(_holder_of(wanted).model_validate(given))
        return self

    @property
    def settings(self) -> Any:
        """The section of the chosen algorithm."""
        return getattr(self, self.algorithm)

    def in_use(self, mode: str = "python") -> dict[str, Any]:
        """Every value but those of other algorithms and networks."""
        unused: dict[str, Any] = {name: True for name in ALGORITHMS if name != self.algorithm}
        unused["network"] = {"options"} if self.network.name == BOARD else {*BOARD_KEYS}
        return self.model_dump(mode=mode, exclude=unused)

    def make_game(self, **changes: Any) -> Game:
        """The run's game, with these options changed."""
        options = {**self.game, **changes}
        return make_game(options.pop("name", DEFAULT_GAME), **options)

    def with_blueprint(self, blueprint: Blueprint) -> Self:
        options = blueprint.options if blueprint.name == BOARD else {"options": blueprint.options}
        network = Network(name=blueprint.name, **options)
        return self.model_copy(update={"network": network, "planes": blueprint.planes})


def sections() -> dict[str, type[Section]]:
    return {name: ALGORITHMS[name][1] for name in ALGORITHMS}


@functools.cache
def _holder_of(named: tuple[tuple[str, type[Section]], ...]) -> type[Section]:
    fields: dict[str, Any] = {
        name: (section, Field(None, description=section.__doc__)) for name, section in named
    }
    return create_model("Config", __base__=Section, **fields)


#: By the first word of pydantic's name for the problem.
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "list": "a list, as [a, b]",
    "dict": "keys with values, as {key: value}",
    "model": "keys with values, as {key: value}",
}
_UNKNOWN_KEY = ("extra_forbidden", "invalid_key")


def validated(values: dict[str, Any]) -> Config:
    try:
        return Config.model_validate(values)
    except pydantic.ValidationError as error:
        # A misspelt key comes first, since it is also why the right one is missing.
        problem = min(error.errors(), key=lambda found: found["type"] not in _UNKNOWN_KEY)
        place = problem["loc"]
        if problem["type"] in _UNKNOWN_KEY:
            raise _unknown_key(_dotted(place[:-1]), str(place[-1])) from error
        key = f"config key {_dotted(place)!r}: " if place else ""
        raise InputError(key + _reason(problem)) from error


def _dotted(location: Any) -> str:
    return ".".join(part for part in location if isinstance(part, str) and part != "[key]")


def _reason(problem: Any) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return "it is missing"
    if problem["type"] == "less_than_equal":
        limit = f"{problem['ctx']['le']:,}".removesuffix(".0")
        return f"should be at most {limit} (got {problem['input']!r})"
    kind = _KINDS.get(problem["type"].partition("_")[0])
    wanted = f"should be {kind}" if kind else problem["msg"].removeprefix("Input ").lower()
    given = "nothing" if problem["input"] is None else repr(problem["input"])
    return f"{wanted} (got {given})"


def _unknown_key(section: str, name: str) -> InputError:
    key = f"{section}.{name}" if section else name
    options = {option: None for game in game_names() for option in game_options(game)}
    holder = f"{section}.options" if section.endswith(".boards") else "game"
    known = [*config_keys(), *(f"{holder}.{option}" for option in options)]
    if "." in name and key in known:
        outer, _, inner = name.partition(".")
        return InputError(
            f"config key {name!r}: dots are for --set; "
            f"in a file, indent '{inner}:' under '{outer}:'"
        )
    if misplaced := [other for other in known if other.rpartition(".")[2] == name]:
        nearest = max(misplaced, key=lambda other: other.startswith(f"{section}."))
        return InputError(f"unknown config key {key!r}; did you mean {nearest!r}?")
    if section == "network" and not difflib.get_close_matches(name, Network.model_fields):
        return InputError(f"unknown config key {key!r}; did you mean 'network.options.{name}'?")
    return unknown("config key", key, [k for k in known if k.rpartition(".")[0] == section])


def config_keys() -> dict[str, FieldInfo]:
    """Every dotted key of a config, with its default, limits and description."""
    return _keys_of(Config) | _keys_of(_holder_of(tuple(sections().items())))


def holds_keys(key: str) -> bool:
    """Whether a dotted key names a section, and not a value."""
    field = config_keys().get(key)
    return key in ("game", "network.options") or _is_section(field and field.annotation)


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Section)


@functools.cache
def _keys_of(section: type[Section], prefix: str = "") -> dict[str, FieldInfo]:
    keys = {}
    for name, field in section.model_fields.items():
        keys[prefix + name] = field
        kinds: list[Any] = [field.annotation, *get_args(field.annotation)]
        for kind in filter(_is_section, kinds):
            keys |= _keys_of(kind, f"{prefix}{name}.")
    return keys
