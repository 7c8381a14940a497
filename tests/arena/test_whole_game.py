import json

import numpy as np
import pytest

from omega_env import InputError, make_agent, make_game
from omega_env.arena import score_whole_game
from tests.arena import players
from tests.cli.commands import output

SIDE_3 = make_game("omega", size=3)


@pytest.mark.parametrize("game", [SIDE_3, make_game("omega", size=3, pie_rule=True)], ids=repr)
def test_the_figure_runs_from_chance_to_perfect_play(game):
    random, heuristic, solver = (
        score_whole_game(game, name) for name in ("random", "heuristic", "solver:1")
    )
    assert random.one_step.rate == pytest.approx(random.one_step.chance, abs=0.1)
    assert random.to_the_end.rate == pytest.approx(random.to_the_end.chance, abs=0.1)
    assert random.to_the_end.kept < heuristic.to_the_end.kept < heuristic.one_step.kept < 200
    assert solver.one_step.kept == solver.to_the_end.kept == 200


def test_it_sees_mistakes_that_come_before_the_endgame():
    solver, stages = make_agent("solver:1"), set()

    def wakes_late(position):
        stages.add(stones := np.count_nonzero(position.board))
        return solver.act(position) if stones > 4 else players.first_cell(position)

    assert 100 < score_whole_game(SIDE_3, wakes_late).to_the_end.kept < 200
    assert stages >= set(range(3, 16))


@pytest.mark.parametrize("agent", [players.raises, players.far_off])
def test_a_failing_agent_keeps_nothing(agent):
    result = score_whole_game(SIDE_3, agent)
    assert (result.one_step.kept, result.to_the_end.kept) == (0, 0)


def test_only_a_solved_board_has_the_figure(capsys):
    with pytest.raises(InputError, match="not solved from its first move"):
        score_whole_game("omega", "random")
    arguments = ("eval", "greedy", "random", "--games=2", "--endgames=20")
    expected = score_whole_game(SIDE_3, "greedy", 20)
    found = json.loads(output(capsys, *arguments, "--size=3", "--json"))
    assert found["whole_game"] == expected.to_dict()
    text = output(capsys, *arguments, "--size=3")
    assert f"kept to the end of the game: {expected.to_the_end.kept} of 20" in text
    assert "any stage" not in output(capsys, *arguments, "--size=4")
