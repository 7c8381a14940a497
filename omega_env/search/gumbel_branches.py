"""Sharing one Gumbel search among threads, with the very result that one thread gets.

Between two halvings, each remaining candidate gets the same number of simulations, and none of
them reads what another candidate's have found. So each candidate's branch can grow by itself.
"""

from collections.abc import Iterator

import numpy as np

from omega_env.core.game import Game
from omega_env.search.gumbel_trees import GROWN, VISITS, Forest

_LEAST_SIMULATIONS = 200  # with fewer, waking the threads takes what they save


def can_branch(game: Game, forest: Forest) -> bool:
    """Whether it is one large tree, which has room for the one node that each simulation adds."""
    (trees, nodes), simulations = forest.values.shape, forest.schedule.shape[1] - 2
    return trees == 1 and not game.faces and _LEAST_SIMULATIONS <= simulations < nodes


def stages(forest: Forest, most: int) -> Iterator[tuple[list[Forest], int]]:
    """Forests that may grow at once, and how many simulations to run in each, up to `most`."""
    yield [forest], 1  # the root's own valuing, which settles the number of candidates
    schedule = forest.schedule[forest.candidates[0]]
    widths = np.bincount(schedule[1:-1].astype(np.int64))  # of each round
    while (visits := int(schedule[forest.done[0]])) != GROWN:
        actions = np.flatnonzero(forest.edges[0, 0, VISITS] == visits).tolist()
        rounds = int(np.count_nonzero(widths[visits : visits + most] == len(actions)))
        if visits == 0 or widths[visits] < len(actions):  # a round that picks among them
            yield [forest], int(widths[visits])
            continue
        branches = [_branch(forest, action, visits, rounds) for action in actions]
        yield branches, rounds
        forest.summed[:] += sum(branch.summed for branch in branches)


def _branch(forest: Forest, action: int, visits: int, rounds: int) -> Forest:
    """The same tree, in which the root may only try `action`, with nodes set aside for that."""
    noise = np.full_like(forest.noise, -np.inf)
    noise[0, action] = 0
    branch = forest._replace(
        used=forest.used.copy(),
        noise=noise,
        summed=np.zeros_like(forest.summed),
        done=np.zeros_like(forest.done),
        candidates=np.zeros_like(forest.candidates),
        schedule=np.arange(visits, visits + rounds, dtype=np.float32)[None],
    )
    forest.used[0] += rounds
    forest.done[0] += rounds
    return branch
