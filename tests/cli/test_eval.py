import json

import pytest

from omega_env import InputError, make_game
from omega_env.agents.scripted import RandomAgent
from omega_env.arena import play_match, read_records
from tests.cli.commands import output, refusal


class Trained(RandomAgent):
    home_game = make_game("omega", size=4, players=3)

    def check(self, game):
        if game.players != 3:
            raise InputError("trained for three players")


TRAINED = f"python:{__name__}:Trained"


def evaluate(capsys, *arguments):
    return json.loads(output(capsys, "eval", *arguments, "--json"))


def test_json_holds_what_play_match_finds(capsys):
    found = evaluate(capsys, "greedy", "heuristic", "--game=oomw", "--games=51", "--seed=4")
    expected = play_match("oomw", "greedy", "heuristic", 51, 4)
    counts = [found[key] for key in ("games", "wins", "draws", "losses")]
    assert counts == [51, expected.wins, expected.draws, expected.losses]
    assert [seat["games"] for seat in found["by_seat"]] == [26, 25]
    assert found["draws"] > 0
    assert found["endgames"] is None


def test_the_table_shows_seats_draws_intervals_and_endgames(capsys):
    text = output(capsys, "eval", "greedy", "random")
    found = evaluate(capsys, "greedy", "random")
    black = found["by_seat"][1]
    rate, low, high = (f"{share:.1%}" for share in (black["win_rate"], *black["win_interval"]))
    row = f"black {black['wins']} 0 {black['losses']} {rate} {low} to {high}"
    assert row in " ".join(text.split())
    assert f"Won endgames kept: {found['endgames']['kept']} of 200" in text


def test_the_endgame_figure_does_not_depend_on_the_opponent(capsys):
    first, second = (evaluate(capsys, "greedy", other) for other in ("random", "heuristic"))
    assert first["wins"] != second["wins"]
    assert first["endgames"] == second["endgames"]
    assert evaluate(capsys, "greedy", "random", "--endgames=0")["endgames"] is None


def test_an_agent_can_play_itself(capsys):
    found = evaluate(capsys, "random", "random", "--endgames=0")
    assert 70 < found["wins"] < 130


def test_a_trained_agent_plays_on_its_own_board_unless_told_otherwise(capsys):
    assert evaluate(capsys, "random", TRAINED)["options"] == Trained.home_game.options
    options = evaluate(capsys, TRAINED, "random", "--size=3")["options"]
    assert (options["size"], options["players"]) == (3, 3)
    assert "trained for three" in refusal(capsys, "eval", TRAINED, "random", "--players=2")


def test_what_an_agent_prints_does_not_spoil_the_json(capsys):
    assert (
        evaluate(capsys, "python:tests.arena.players:chatty", "random", "--games=2")["games"] == 2
    )


def test_the_opponents_forfeits_are_visible(capsys):
    arguments = ("random", "python:tests.arena.players:only_as_white", "--games=4")
    assert "only_as_white forfeited 2 games" in output(capsys, "eval", *arguments)
    assert len(evaluate(capsys, *arguments)["forfeits"]) == 2


def test_games_can_be_recorded_but_not_over_others(capsys, tmp_path):
    arguments = ("eval", "random", "greedy", "--games=4", "--record", tmp_path / "games.jsonl")
    output(capsys, *arguments)
    assert "already exists" in refusal(capsys, *arguments)
    assert len(read_records(tmp_path / "games.jsonl")) == 4


def test_a_zip_needs_the_flag(capsys, tmp_path):
    (tmp_path / "model.zip").touch()
    assert "--allow-pickle" in refusal(capsys, "eval", tmp_path / "model.zip", "random")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gredy random", "did you mean 'greedy'"),
        ("random runs/none", "no such file or folder"),
        ("random mcts:0", "simulations"),
        ("random python:no_such_module:agent", "cannot load"),
        ("random", "required: opponent"),
        ("random random --games many", "--games"),
        ("random random --games 0", "games must be"),
        ("random random --endgames -1", "endgames must be"),
        ("random random --size 11", "from 2 to 10"),
        ("random random --game omga", "did you mean 'omega'"),
        ("random random --game oomw --pie-rule", "pie_rule"),
        ("random random --resume", "no record to resume"),
    ],
)
def test_bad_input_is_one_line(capsys, arguments, cause):
    assert cause in refusal(capsys, "eval", *arguments.split())
