"""What to do about a game that has no ladder."""

import re

from omega_env._utils.errors import InputError
from omega_env._utils.hints import command_hint
from omega_env._utils.registry import Registrations
from omega_env.core.game import Game
from omega_env.games import DEFAULT_GAME, game_options
from omega_env.networks.experts import expert_file
from omega_env.reports import describe_game

#: The flags of `omega ladder` itself. A game's option of such a name is `--game-NAME`.
_TAKEN = (
    *("build", "out", "overwrite", "games", "seed"),
    *("opening", "workers", "ray", "import", "help"),
)


def no_ladder(game: Game) -> InputError:
    """The error, which ends with the command that builds one."""
    described, agents = describe_game(game), _rungs_for(game)
    name = "-".join(re.findall(r"[a-z0-9]+", described.lower()))[:80]
    problem = f"there is no ladder for {described} among those shipped, such as omega-5-v1"
    module = type(game).__module__
    if module == "__main__":  # a script or a notebook, which no command can import
        call = f"omega_env.ladder.build_ladder(game, {agents}, {name!r})"
        return InputError(f"{problem}; make one to pass as ladder=, with: {call}")
    is_loaded = game._is_built_in or module in Registrations.here().modules
    flags = [*_flags_of(game), *([] if is_loaded else ["--import", module])]
    command = command_hint("ladder", "--build", *agents, *flags, "--out", f"{name}.json")
    return InputError(f"{problem}; make a file to pass as --ladder, with: {command}")


def _rungs_for(game: Game) -> list[str]:
    try:
        expert_file("expert", game)
    except InputError:
        return ["mcts:100", "mcts:300", "mcts:1000"]
    return ["expert", "expert:8", "expert:64"]


def _flags_of(game: Game) -> list[str]:
    name = game.versioned_name if game.version else game.name
    flags = [] if name == DEFAULT_GAME else ["--game", name]
    defaults = game_options(game.name, game.version)
    for option, value in game.options.items():
        if value == defaults.get(option):
            continue
        flag = (f"game_{option}" if option in _TAKEN else option).replace("_", "-")
        if isinstance(value, bool):
            flags.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            flags += [f"--{flag}", str(value).replace("\n", ",")]  # a map's rows, in one line
    return flags
