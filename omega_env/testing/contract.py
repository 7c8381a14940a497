"""`check_game`, and the checks that need no position."""

import contextlib
import io
import json
import warnings

import numpy as np

from omega_env.agents import make_agent
from omega_env.batching.batch import Batch
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.envs.aec import BoardGameEnv
from omega_env.envs.single import SingleAgentEnv
from omega_env.errors import InputError, true_or_false, whole_number
from omega_env.games import make_game
from omega_env.games.stored_options import self_contained
from omega_env.testing.rules import check_fixed_order, check_rules
from omega_env.testing.traces import ContractError, Trace, random_trace
from omega_env.testing.views import check_pictures, check_planes, check_symmetries

_MOST_GAMES = 100_000


def check_game(
    game: Game | str, *, games: int = 10, seed: int = 0, environments: bool = True
) -> None:
    """Play random games, and check everything that the rest of the package relies on.

    That covers the options and the names of actions; that every position is valid and every
    game ends; that the compiled functions agree with each other and with the Python half; the
    bounds of the planes; the symmetries; scenes and diagrams; and the claims of `fills_up` and
    `fixed_order`. It cannot tell whether the rules are those that you meant.

    Args:
        game: A game with its options, registered or not, or a registered name.
        games: How many random games to play.
        seed: Of those games.
        environments: Whether to go on to a batch, a search, and PettingZoo's and Gymnasium's own
            checkers. Most of the compiling is for these.

    Raises:
        ContractError: At the first fault, with the moves that lead to it.

    Example:
        >>> import omega_env
        >>> check_game(omega_env.make_game("omega", size=3, players=3))
    """
    if isinstance(game, type):
        raise InputError(f"{game.__name__} is a class; pass a game, as {game.__name__}()")
    game, rng = make_game(game), np.random.default_rng(whole_number("seed", seed, 0))
    _check_description(game)
    traces = [random_trace(game, rng) for _ in range(whole_number("games", games, 1, _MOST_GAMES))]
    for trace in traces:
        check_rules(trace, rng)
        check_planes(trace)
        check_symmetries(trace)
        check_pictures(trace)
    if game.fixed_order:
        check_fixed_order(game, traces)
    if true_or_false("environments", environments):
        _check_search(traces[0], seed)
        _check_environments(game, seed)


def _check_description(game: Game) -> None:
    def require(holds: object, promise: str) -> None:
        if not holds:
            raise ContractError(f"{game!r}: {promise}")

    try:
        again = type(game)(**self_contained(json.loads(json.dumps(game.options))))
    except (TypeError, ValueError) as error:
        require(False, f"options must be plain values that the constructor takes ({error})")
    require(again == game, "the options that a game reports must make an equal game")
    require(
        np.array_equal(again.start(), game.start()) and again.action_names == game.action_names,
        "the options that a game reports must be all those that it was made with",
    )
    names, symbols = game.action_names, [colour.symbol for colour in game.colours]
    require(len(set(names)) == len(names), "every action needs a name of its own")
    require(
        all(name == "".join(name.split()).lower() and not name.isdecimal() for name in names),
        "the name of an action is in lower case, has no spaces, and is no number",
    )
    require(
        len(set(symbols)) == len(symbols) and all(len(s) == 1 and s.isupper() for s in symbols),
        "every colour needs a capital letter of its own",
    )


def _check_search(trace: Trace, seed: int) -> None:
    for name in ("greedy", "heuristic", "mcts:20"):
        agent = make_agent(name, seed)
        for index in trace.moving()[::5]:
            position = Position(trace.game, trace.rows[index].copy())
            is_legal = agent.act(position) in position.legal_actions()
            trace.require(is_legal, f"{name} must find a legal action", index)


def _check_environments(game: Game, seed: int) -> None:
    from gymnasium.utils.env_checker import check_env
    from pettingzoo.test import api_test, seed_test  # which loads pytest, where there is one

    batch, agent = Batch(game, 8, reward="margin", shaped=True), make_agent("random", seed)
    batch.reset(seed)
    for _ in range(2 * game.actions):
        if not np.isfinite(batch.step(agent.act_batch(batch)).rewards).all():
            raise ContractError(f"{game!r}: standings must be finite, for the margin reward")
    # The checkers print, and give advice that PettingZoo waives for its own board games.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        try:
            api_test(BoardGameEnv(game), num_cycles=50)
            seed_test(lambda: BoardGameEnv(game), num_cycles=10)
            check_env(SingleAgentEnv(game), skip_render_check=True)
        except AssertionError as error:
            raise ContractError(f"{game!r} fails a standard checker: {error}") from error
