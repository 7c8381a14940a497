from pathlib import Path

from PIL import Image

from omega_env import make_game
from omega_env.arena import GameRecord, play_arena, read_records
from omega_env.render import to_svg, to_text
from tests.cli.commands import output, refusal

SAMPLE = Path(__file__).parents[1] / "core" / "samples" / "record_v1.jsonl"


def board(game, move):
    return read_records(SAMPLE)[game - 1].positions()[move].scene()


def test_it_prints_every_game_with_its_last_position(capsys):
    text = output(capsys, "replay", SAMPLE)
    assert all(to_text(board(game, -1)) in text for game in range(1, 6))
    assert "Moves: a1 a2 swap\n" in text


def test_the_list_says_how_each_game_ended(capsys):
    assert output(capsys, "replay", SAMPLE, "--list").splitlines() == [
        "Game 1: greedy (White) v random (Black). White wins: 15-10",
        "Game 2: random (White) v greedy (Black). Black wins: 10-15",
        "Game 3: greedy (Black) v random (Gold). Draw: 0-0",
        "Game 4: Zoë (Black) v mcts:100 (White). Black forfeits: resigned",
        "Game 5: a (White) v b (Black) v c (Red). Unfinished: 1-1-1",
        "Checked 5 games: every move and result follows the rules.",
    ]


def test_one_game_can_be_stepped_through_up_to_a_move(capsys):
    text = output(capsys, "replay", SAMPLE, "--game=2", "--move=3", "--steps")
    assert f"Move 3: c5\n{to_text(board(2, 3))}" in text
    assert "Move 4" not in text
    assert "Game 1" not in text


def test_an_arenas_games_are_numbered_as_in_its_reports(capsys, tmp_path):
    agents = {"a": "random", "b": "random", "c\x1b[2J": lambda position: None}
    result = play_arena(make_game("omega", size=3), agents, 4, record=tmp_path / "games.jsonl")
    lines = output(capsys, "replay", tmp_path, "--list").splitlines()
    assert [line.partition(":")[0] for line in lines if "forfeits" in line] == [
        f"Game {forfeit.index + 1}" for forfeit in result.forfeits
    ]
    assert not any("\x1b" in line for line in lines)


def test_pictures_show_the_chosen_game_and_move(capsys, tmp_path):
    for kind in ("svg", "png", "gif"):
        output(capsys, "replay", SAMPLE, "--game=2", "--move=3", f"--{kind}", tmp_path / kind)
    assert (tmp_path / "svg").read_text("utf-8") == to_svg(board(2, 3))
    with Image.open(tmp_path / "png") as still, Image.open(tmp_path / "gif") as animation:
        assert (still.format, animation.n_frames) == ("PNG", 4)


def test_a_picture_replaces_a_file_only_when_told_and_never_the_record(capsys, tmp_path):
    record, picture = tmp_path / "record", tmp_path / "picture"
    record.write_bytes(SAMPLE.read_bytes())
    picture.write_text("mine")
    assert "--overwrite" in refusal(capsys, "replay", record, "--svg", picture)
    assert "record itself" in refusal(capsys, "replay", record, "--svg", record, "--overwrite")
    assert (picture.read_text(), record.read_bytes()) == ("mine", SAMPLE.read_bytes())
    output(capsys, "replay", record, "--svg", picture, "--overwrite")
    assert picture.read_text("utf-8") == to_svg(board(1, -1))


def test_a_bad_record_names_its_line_and_move(capsys, tmp_path):
    line = GameRecord(make_game("omega"), ("a", "b"), (0, 1)).to_line()
    (tmp_path / "bad").write_text(line + line.replace("a2", "a1"))
    assert "bad, line 2: move 2: cannot play a1" in refusal(capsys, "replay", tmp_path / "bad")


def test_bad_input_is_one_line(capsys, tmp_path):
    (tmp_path / "empty").touch()
    assert "cannot read record" in refusal(capsys, "replay", tmp_path / "missing")
    assert "holds no games" in refusal(capsys, "replay", tmp_path / "empty")
    assert "no game 6" in refusal(capsys, "replay", SAMPLE, "--game=6")
    assert "from 0 to 16" in refusal(capsys, "replay", SAMPLE, "--move=17")
    assert "no folder" in refusal(capsys, "replay", SAMPLE, "--svg", tmp_path / "no" / "a.svg")
    assert "not allowed with" in refusal(capsys, "replay", SAMPLE, "--svg=a", "--gif=b")


def test_a_repeated_line_changes_neither_the_numbers_nor_the_count(capsys, tmp_path):
    record = tmp_path / "games.jsonl"
    play_arena(make_game("omega", size=3), ["random", "greedy", "heuristic"], 4, record=record)
    listed = output(capsys, "replay", record, "--list")
    record.write_text(record.read_text() + record.read_text().splitlines()[3])
    assert output(capsys, "replay", record, "--list") == listed
