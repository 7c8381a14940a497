"""Play `greedy` against `random` through the tools of PettingZoo, SuperSuit and Gymnasium."""

from collections.abc import Iterator

import gymnasium
import numpy as np
import supersuit  # type: ignore[import-not-found, unused-ignore]
from common import MATCH_SEED, env_id, parse_flags, report
from gymnasium.vector import AsyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from pettingzoo.utils import turn_based_aec_to_parallel

from omega_env import Game, make_agent, omega_v0, oomw_v0
from omega_env.envs.planes_only import PlanesOnly

MODULES = {"omega": omega_v0, "oomw": oomw_v0}
PROCESSES = 2


def through_pettingzoo(game: Game, games: int, seed: int) -> Iterator[int]:
    """In a parallel env, with observations that SuperSuit has made floats from 0 to 1."""
    turn_based = PlanesOnly(MODULES[game.name].env(**game.options))
    scaled = supersuit.normalize_obs_v0(supersuit.dtype_v0(turn_based, np.float32))
    env = turn_based_aec_to_parallel(scaled)
    greedy, random = make_agent("greedy", seed), make_agent("random", seed)
    for number in range(games):
        env.reset(seed=seed + number)
        seat = env.possible_agents[number % game.players]
        while env.agents:
            mover = env.aec_env.agent_selection
            action = (greedy if mover == seat else random).act(env.unwrapped.position)
            _, rewards, *_ = env.step({mover: action})
        yield int(np.sign(rewards[seat]))


def through_gymnasium(game: Game, games: int, seed: int) -> list[int]:
    """In worker processes, with the results read from the episode statistics."""
    name, options = f"omega_env:{env_id(game)}", game.options  # the prefix makes workers import it
    workers = AsyncVectorEnv([lambda: gymnasium.make(name, **options)] * PROCESSES)
    envs = RecordEpisodeStatistics(workers)
    greedy = make_agent("greedy", seed)
    envs.reset(seed=seed)
    outcomes: list[int] = []
    while len(outcomes) < games:
        # A game that is over restarts on its next step, whatever the action.
        actions = [0 if seen.is_over else greedy.act(seen) for seen in workers.get_attr("position")]
        infos = envs.step(np.array(actions))[-1]
        if "episode" in infos:
            outcomes += np.sign(infos["episode"]["r"][infos["_episode"]]).astype(int).tolist()
    envs.close()
    return outcomes[:games]


def main() -> None:
    flags = parse_flags(__doc__, games=100)
    match = flags.game, flags.games, MATCH_SEED + flags.seed
    report("In PettingZoo, greedy", through_pettingzoo(*match))
    report("In Gymnasium, greedy", through_gymnasium(*match))


if __name__ == "__main__":
    main()
