"""What the examples share: their flags, and how they report on an agent."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

import omega_env
import omega_training
from omega_env import Agent, Game
from omega_env.arena import play_match
from omega_env.ladder import ladders, rate

#: A reward for every step, from which a network learns far sooner than from wins.
SHAPED: dict[str, Any] = {"reward": "margin", "shaped": True}
#: Far from the seeds that training uses.
MATCH_SEED = 1_000_000


def parse_flags(
    description: str | None, algorithms: Sequence[str] = (), **defaults: int
) -> argparse.Namespace:
    """The usual flags, and one for each of `defaults`. `game` comes back as a `Game`."""
    parser = argparse.ArgumentParser(description=description)
    if algorithms:
        parser.add_argument("algorithm", choices=algorithms)
    parser.add_argument("--game", default="omega", help="omega or oomw")
    parser.add_argument("--size", type=int, help="of the board")
    for name, default in {"players": 2, "games": 400, "seed": 0, **defaults}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    flags = parser.parse_args()
    for name in ("games", "steps"):
        if getattr(flags, name, 1) < 1:
            parser.error(f"--{name} must be at least 1, not {getattr(flags, name)}")
    size = {} if flags.size is None else {"size": flags.size}
    try:
        flags.game = omega_env.make_game(flags.game, players=flags.players, **size)
    except omega_env.InputError as error:
        parser.error(str(error))
    return flags


def env_id(game: Game) -> str:
    return f"omega_env/{game.title}-v0"


def report(who: str, outcomes: Iterable[int], opponent: str = "random") -> None:
    count = Counter(outcomes)
    print(
        f"{who} against {opponent}: {count[1]} wins, {count[0]} draws, {count[-1]} losses "
        f"({count[1] / count.total():.1%} of {count.total()} games)"
    )


def report_match(who: str, agent: Agent, flags: argparse.Namespace) -> None:
    match = play_match(flags.game, agent, "heuristic", flags.games, MATCH_SEED)
    report(who, [1] * match.wins + [0] * match.draws + [-1] * match.losses, "heuristic")


def report_rating(agent: Agent, game: Game) -> None:
    if any(ladder.game == game for ladder in ladders()):
        print(f"Rating: {rate(agent, game, seed=MATCH_SEED).rating:.0f}")


def train_and_rate(train: Callable[..., None], flags: argparse.Namespace, **more: int) -> None:
    """Have `train(network, seed, progress)` train a new network, and report on it.

    `progress` gives the share of the training that is done after so many steps.
    """
    torch.manual_seed(flags.seed)
    network = omega_training.make_network(flags.game)
    report_match("Untrained", network.agent(), flags)
    train(network, flags.seed, lambda steps: steps / flags.steps, **more)
    report_match("Trained", network.agent(), flags)
    report_rating(network.agent(), flags.game)
