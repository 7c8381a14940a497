import pickle

import pytest

from omega_env import InputError, make_game

MAP = "#...\n....\n....\n"
SAVED_AS = {
    "plain": MAP.encode(),
    "no last newline": MAP.strip().encode(),
    "bom": MAP.encode("utf-8-sig"),
    "crlf": MAP.replace("\n", "\r\n").encode(),
    "cr": MAP.replace("\n", "\r").encode(),
    "utf-16": MAP.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + MAP).encode("utf-16-be"),
    "stray spaces": b"\n  # . . . \n\t. . . .\t\n\n . . . .  \n\n",
    "hard spaces": MAP.replace("\n", "\u00a0\n").encode(),
    "utf-16 without a mark": MAP.encode("utf-16-le"),
    "a border of gaps": b"######\n##...#\n#....#\n#....#\n######\n",
}


@pytest.mark.parametrize("name", ["omega", "oomw"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_map_loads_however_it_was_saved(tmp_path, name, form):
    path = tmp_path / "board.txt"
    path.write_bytes(SAVED_AS[form])
    game = make_game(name, board_map=path)
    assert " ".join(game.action_names) == "a2 a3 a4 b1 b2 b3 b4 c1 c2 c3 c4"
    assert game == make_game(name, board_map=str(path)) == make_game(name, board_map=MAP)


def test_a_game_no_longer_needs_the_file_that_drew_it(tmp_path):
    path = tmp_path / "board.txt"
    path.write_text(MAP)
    game = make_game("omega", board_map=path)
    path.unlink()
    assert pickle.loads(pickle.dumps(game)) == make_game("omega", **game.options) == game


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    (tmp_path / "board.txt").write_text(MAP)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert make_game("omega", board_map="~/board.txt") == make_game("omega", board_map=MAP)


@pytest.mark.parametrize(
    ("board_map", "message"),
    [
        ("", "no cells"),
        ("##\n##", "no cells"),
        ("..\n.x", "line 2: 'x' is neither"),
        (" . .\n. . .\n . .", "line 2: 3 marks, but line 1 has 2"),
        ("." * 27, "27 columns; the limit is 26"),
        (".\n" * 27, "27 rows"),
        ("..\n" * 30_000, "larger than the limit of 65,536"),
        ("absent.txt", "cannot read board map absent.txt"),
        ("a\0b", "cannot read board map"),
        (5, "a map's text or a file's path"),
        (["..", ".."], "a map's text or a file's path"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_maps_are_refused(board_map, message):
    with pytest.raises(InputError, match=message):
        make_game("omega", board_map=board_map)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"." * 65_537, "larger than the limit of 65,536 bytes"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is not text"),
        (MAP.replace("\n", "\u00a0\n").encode("cp1252"), "line 1.*save it as UTF-8"),
        (MAP.encode("utf-16")[:-1], "line 3.*save it as UTF-8"),
    ],
    ids=["huge", "picture", "ansi", "cut short"],
)
def test_bad_files_are_refused(tmp_path, data, message):
    path = tmp_path / "board.txt"
    path.write_bytes(data)
    with pytest.raises(InputError, match=message):
        make_game("omega", board_map=path)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot read board map"):
        make_game("omega", board_map=tmp_path)
