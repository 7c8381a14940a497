"""The work that is timed, done with this package."""

from typing import Any

import gymnasium
import numpy as np

import omega_env
from benchmarks.timing import Work
from omega_env._utils.arrays import Array, Row, Stream
from omega_env.core import interface
from omega_env.core.rng import FOR_AGENTS, make_streams
from omega_env.core.row import WINNER, copy_row
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules


def random_legal(masks: Array, rng: np.random.Generator) -> Array:
    return np.asarray((masks * (1 + rng.random(masks.shape, np.float32))).argmax(axis=-1))


def aec_loop(env: Any, games: int = 20) -> Work:
    """PettingZoo's usual loop over any env, replaying random games that were drawn beforehand."""
    rng = np.random.default_rng(0)
    scripts: list[list[int]] = [[] for _ in range(games)]
    for script in scripts:
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                break
            script.append(int(random_legal(observation["action_mask"], rng)))
            env.step(script[-1])

    def work() -> int:
        for script in scripts:
            env.reset()
            actions = iter(script)
            for _ in env.agent_iter():
                _, _, terminated, truncated, _ = env.last()
                env.step(None if terminated or truncated else next(actions))
        return sum(map(len, scripts))

    return work


def batch_loop(game: str, games: int, steps: int, **options: Any) -> Work:
    batch, rng = omega_env.make_batch(game, games, **options), np.random.default_rng(0)
    step, script = batch.reset(seed=0), []
    for _ in range(steps):
        script.append(random_legal(step.action_mask, rng))
        step = batch.step(script[-1])

    def work() -> int:
        step = batch.reset(seed=0)
        for actions in script:
            step = batch.step(actions)  # noqa: F841 - held during the next step, as a user would
        return games * steps

    return work


def fill_outputs(game: str, games: int, steps: int, **options: Any) -> Work:
    """Only allocating and filling the arrays that a batch returns, which no env can beat."""
    shapes = omega_env.make_batch(game, games, **options).reset(seed=0)

    def work() -> int:
        for _ in range(steps):
            outputs = [np.empty_like(array) for array in shapes]
            for array in outputs:
                array.fill(1)
        return games * steps

    return work


def vector_loop(mode: str, games: int = 256, steps: int = 31, opponent: str = "greedy") -> Work:
    env = gymnasium.make_vec("omega_env/Omega-v0", games, mode, opponent=opponent)
    info, rng, script = env.reset(seed=0)[1], np.random.default_rng(0), []
    for _ in range(steps):
        script.append(random_legal(info["action_mask"], rng))
        info = env.step(script[-1])[-1]

    def work() -> int:
        env.reset(seed=0)
        for actions in script:
            env.step(actions)
        return games * steps

    return work


@kernel
def _play_random_games(rules: Rules, start: Row, row: Row, stream: Stream, games: int) -> int:
    second_player_wins = 0
    for _ in range(games):
        copy_row(start, row)
        interface.play_out(rules, row, stream)
        second_player_wins += row[WINNER]
    return second_player_wins


def random_games(size: int, games: int = 10_000) -> Work:
    game, stream = omega_env.make_game("omega", size=size), make_streams([0], FOR_AGENTS)[0]

    def work() -> int:
        _play_random_games(game.rules, game.start(), game.start(), stream, games)
        return games

    return work


def search(simulations: int) -> Work:
    agent = omega_env.make_agent(f"mcts:{simulations}", seed=0)
    position = omega_env.Position(omega_env.make_game("omega", size=5))

    def work() -> int:
        agent.act(position)
        return simulations

    return work
