"""The solver on the plugin's Pairs, which can be drawn. It compiles a game, so it runs apart."""

import shutil
import subprocess
import sys

import pytest

from tests.snippets import ROOT

CHECK = """
import numpy as np
from pairs_game import Pairs

from omega_env import Position, make_agent
from omega_env.search import solver


class Tabulated(Pairs):
    name, fixed_order = "tabulated", True


def share(position, player, known={}):
    if position.is_over:
        return 0.5 if position.winner is None else float(position.winner == player)
    key = position.board.tobytes(), player
    if key not in known:
        after = [share(position.copy().play(cell), player) for cell in position.legal_actions()]
        known[key] = max(after) if position.player == player else min(after)
    return known[key]


for kind in (Pairs, Tabulated):
    drawn = Position.from_moves(kind(side=2), "a1")
    assert make_agent("solver").analyse(drawn).win_probabilities.tolist() == [0.5, 0.5]

    game, seen = kind(side=3), set()
    assert solver.solves_outright(game) == (kind is Tabulated)
    for seed in range(60):
        position = Position.from_moves(game, np.random.default_rng(seed).permutation(9)[: seed % 8])
        legal = position.legal_actions()
        truth = {cell: share(position.copy().play(cell), position.player) for cell in legal}
        [values] = solver.action_values(game, position.row[None])
        assert values[legal].tolist() == list(truth.values())
        kept = solver.keep_wins(game, np.tile(position.row, (len(legal), 1)), np.array(legal))
        assert {truth[cell] for cell in kept} == {max(truth.values())}
        seen.add(frozenset(truth.values()))
    assert {frozenset({0, 0.5}), frozenset({0.5, 1})} <= seen
"""


@pytest.mark.slow
def test_a_draw_is_neither_a_win_nor_a_loss(tmp_path):
    shutil.copytree(ROOT / "tests" / "plugin" / "pairs_game", tmp_path / "pairs_game")
    (tmp_path / "check.py").write_text(CHECK, encoding="utf-8")
    ran = subprocess.run([sys.executable, "check.py"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
