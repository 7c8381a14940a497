import io
import re
import signal
import subprocess
import sys

import httpx
import pytest

from omega_env.cli import main
from omega_env.cli.play import fill_seats
from omega_env.records.game_record import read_records
from tests.signals import sends_signals


@pytest.fixture
def play(monkeypatch, capsys, tmp_path):
    """Play in the terminal, and give what was printed and the games saved so far."""

    def play(arguments, *typed):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        file = tmp_path / "games.jsonl"
        assert main(["play", "--terminal", "--save", str(file), *arguments.split()]) == 0
        return capsys.readouterr().out, read_records(file)

    return play


def moves_of(record):
    return [record.game.action_names[move] for move in record.moves]


def test_typing_is_forgiving_and_bad_moves_are_asked_again(play):
    out, [record] = play("human human --size 2", " A 1 ", "a1", "z9", "", "B2", "a2", "c3")
    assert moves_of(record) == ["a1", "b2", "a2", "c3"]
    assert "it holds a white stone" in out
    assert "no cell is called 'z9'" in out
    assert record.final_position().scene().status in out.splitlines()[-2]


def test_swap_hint_and_undo(play):
    typed = ["undo", "a1", "a2", "hint", "SWAP", "c3", "Undo", "b2", "quit", "c1"]
    out, [record] = play("human human --size 3 --pie-rule", *typed)
    assert moves_of(record) == ["a1", "a2", "swap", "b2"]
    assert "one of: swap, hint" in out
    assert "no move of yours" in out
    assert re.search(r"would play ([a-e]\d|swap)", out)


def test_the_rules_a_swap_and_a_tie_are_explained(play):
    out, _ = play("human human --size 2 --pie-rule", "rules", "a1", "c3", "swap", "a2", "c2")
    assert "Pie rule: In place of their first turn" in out
    assert out.count("The second player swapped") == 1
    assert "White and Black tie at 2" in out


def test_the_expert_is_the_default_opponent(play):
    _, [record] = play("--size 3", "a1", "a2")
    assert (record.agents, len(record.moves)) == (("human", "expert"), 4)


def test_undo_goes_back_past_the_agents_turn(play):
    out, [record] = play("greedy --size 3", "a1", "a2", "undo")
    assert out.count("greedy plays") == 2
    assert (record.agents, moves_of(record)) == (("human", "greedy"), ["a1"])
    assert "Stopped before the end" in out


def test_a_seed_repeats_a_watched_game_and_saving_adds_to_the_file(play, tmp_path):
    out, _ = play("random heuristic --game oomw --seed 4")
    file = tmp_path / "games.jsonl"
    file.write_text(file.read_text().rstrip())
    _, [first, second] = play("random heuristic --game oomw --seed 4")
    assert first == second
    assert first.final_position().is_over
    assert "Out of my way!" in out


def test_stray_bytes_in_a_typed_line_are_dropped(monkeypatch, tmp_path):
    typed = io.BytesIO(b"\xef\xbb\xbfa1\r\n\xc3b2\r\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(typed, "utf-8"))
    file = tmp_path / "games.jsonl"
    assert main(["play", "human", "human", "--terminal", "--save", str(file)]) == 0
    assert moves_of(read_records(file)[0]) == ["a1", "b2"]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"steps: 1000\n", "is not a game record"),
        (b"\x08\0\0\0weights", "is not a game record"),
        (b'{"version":1,"game":"om', "cut short"),
        (b'{"version":1,"arena":{}}\n', "an arena's record"),
        ('{"version":1}\n'.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_saving_spoils_no_other_file(contents, cause, capsys, tmp_path):
    file = tmp_path / "precious"
    file.write_bytes(contents)
    assert main(["play", "random", "random", "--terminal", "--save", str(file)]) == 2
    out, err = capsys.readouterr()
    assert (out, file.read_bytes()) == ("", contents)
    assert cause in err


def test_a_game_with_no_moves_leaves_no_file(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.StringIO("quit\n"))
    assert main(["play", "greedy", "--terminal", "--save", str(tmp_path / "games.jsonl")]) == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("names", "players", "seats"),
    [
        ("", 2, "human mcts:1000"),
        ("greedy", 3, "human greedy greedy"),
        ("greedy human", 3, "greedy human greedy"),
        ("greedy random", 2, "greedy random"),
        ("human", 2, "human mcts:1000"),
    ],
)
def test_seats_left_open_are_filled(names, players, seats):
    assert fill_seats(names.split(), players, "mcts:1000") == seats.split()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gredy", "did you mean 'greedy'"),
        ("human random random", "this game has 2 seats"),
        ("--port 70000", "from 0 to 65,535"),
        ("--seed -1", "seed must be"),
        ("--save game.jsonl", "goes with --terminal"),
        ("--terminal --offer greedy", "for the page"),
        ("--terminal --save absent/game.jsonl", "cannot write absent"),
    ],
)
def test_bad_arguments_are_explained(arguments, cause, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert main(["play", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err


def test_only_the_page_needs_the_web_extra():
    program = (
        "import sys; sys.modules['starlette'] = sys.modules['uvicorn'] = None\n"
        "from omega_env.cli import main\n"
        "print(main('play random random --size 2 --terminal'.split()), main(['play']))"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.splitlines()[-1] == "0 2"
    assert "'web' extra" in result.stderr


@sends_signals
def test_the_command_serves_the_page_until_interrupted():
    arguments = "play greedy --offer uct:7 --game oomw --port 0 --no-browser"
    command = [sys.executable, "-m", "omega_env", *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            menu = httpx.get(f"{address}api/menu", trust_env=False, timeout=60).json()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert (menu["start"]["game"], menu["start"]["seats"]) == ("oomw", ["human", "greedy"])
    assert {"uct:7", "pretrained"} <= set(menu["agents"])
