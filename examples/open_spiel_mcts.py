"""Play OpenSpiel's Python `MCTSBot` against our `greedy` and `random`, inside OpenSpiel."""

from collections.abc import Iterator

import numpy as np
import pyspiel
from common import MATCH_SEED, parse_flags, report
from open_spiel.python.algorithms.evaluate_bots import evaluate_bots
from open_spiel.python.algorithms.mcts import MCTSBot, RandomRolloutEvaluator

import omega_env
from omega_env.envs.open_spiel import AgentBot, load_game


def play(
    game: pyspiel.Game, opponent: str, games: int, simulations: int, seed: int
) -> Iterator[int]:
    """The bot's outcomes, as it takes each seat in turn."""
    rng = np.random.RandomState(seed)
    bot = MCTSBot(game, 1.0, simulations, RandomRolloutEvaluator(1, rng), random_state=rng)
    ours = AgentBot(omega_env.make_agent(opponent, seed))
    for number in range(games):
        seat = number % game.num_players()
        bots = [bot if player == seat else ours for player in range(game.num_players())]
        yield int(np.sign(evaluate_bots(game.new_initial_state(), bots, rng)[seat]))


def main() -> None:
    flags = parse_flags(__doc__, games=10, simulations=100)
    game = load_game(flags.game)
    for opponent in ("greedy", "random"):
        outcomes = play(game, opponent, flags.games, flags.simulations, MATCH_SEED + flags.seed)
        report("MCTSBot", outcomes, opponent)


if __name__ == "__main__":
    main()
