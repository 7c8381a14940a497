"""Each side-by-side measurement, with the ratio that we aim for."""

from collections.abc import Iterator

from benchmarks import jax_step, ours, peers, states, union_find
from benchmarks.timing import Comparison
from omega_env import omega_v0

_GAMES = 1024
_WHOLE_GAME = 124  # steps on side 7
_SIMULATIONS = 10_000


def comparisons() -> Iterator[Comparison]:
    aec = ours.aec_loop(omega_v0.env(size=5))
    yield Comparison(
        "AEC steps, side 5", "PettingZoo connect four", aec, peers.pettingzoo_loop(), 7
    )

    work, batch = "Batch steps, side 7", ours.batch_loop("omega", _GAMES, _WHOLE_GAME, size=7)
    yield Comparison(work, "Pgx Hex 11×11", batch, peers.pgx_loop("hex", _GAMES, 100), 5)
    fill = ours.fill_outputs("omega", _GAMES, _WHOLE_GAME, size=7)
    yield Comparison(work, "only filling the outputs", batch, fill, 0.4)
    rounds = states.search_rounds("omega", _GAMES, _WHOLE_GAME, observe=False, size=7)
    yield Comparison("Gather, `set_state` and step, side 7", "a plain step", rounds, batch, 1 / 3)
    rounds = states.search_rounds("omega", _GAMES, _WHOLE_GAME, observe=True, size=7)
    yield Comparison("The same, observing the parents too", "a plain step", rounds, batch, 1 / 4)
    yield jax_step.comparison()

    batch, peer = ours.batch_loop("oomw", _GAMES, 200), peers.pgx_loop("connect_four", _GAMES, 20)
    yield Comparison("Batch steps, Oomw", "Pgx connect four", batch, peer, 2)

    native, looped = ours.vector_loop("vector_entry_point"), ours.vector_loop("sync")
    yield Comparison("Vector steps against greedy", "SyncVectorEnv", native, looped, 10)

    for size in (5, 10):
        games, baseline = ours.random_games(size), union_find.random_games(size)
        yield Comparison(f"Random games, side {size}", "plain union-find", games, baseline, 2)

    search, peer = ours.search(_SIMULATIONS), peers.open_spiel_search(_SIMULATIONS)
    yield Comparison("mcts simulations, side 5", "OpenSpiel MCTS, Havannah 5", search, peer, 5)
