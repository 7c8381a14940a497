import json
import pickle
import re
from pathlib import Path

import pytest

from omega_env import InputError, Position, make_agent, make_game
from omega_env.agents.names import AgentName
from omega_env.arena import entrants, play_arena, read_records
from omega_env.networks.experts import EXPERTS
from tests.arena import players

GAME = make_game("oomw", size=5)
AGENTS = ["random", "greedy", players.AllergicToWhiteCorner()]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def play(path, **changes):
    options = {"game": GAME, "agents": AGENTS, "games": 6, "record": path, "resume": True}
    return play_arena(**options | changes).to_dict()


def games_in(path):
    return sorted(read_records(path), key=lambda record: record.index)


def test_a_record_cut_anywhere_resumes_to_the_same_games(path):
    result, data, games = play(path), path.read_bytes(), games_in(path)
    header = data.index(b"\n")
    assert result["forfeits"]
    for length in (
        0,
        20,
        header,
        header + 1,
        header + 30,
        data.index(b"\n", 2000),
        3000,
        len(data),
    ):
        path.write_bytes(data[:length])
        assert play(path) == result
        assert games_in(path) == games


def test_games_are_on_disk_as_they_finish_and_are_not_played_again(path):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play(path, progress=interrupt)
    assert len(read_records(path)) == 6
    counts = []
    assert play(path, progress=lambda done, total: counts.append(done)) == play(None, resume=False)
    assert counts == [6, 12, 18]


def test_a_record_can_be_extended_and_read_in_part(path):
    few = play(path, games=3)
    assert play(path, games=10) == play(None, games=10, resume=False)
    assert play(path, games=3) == few
    assert len(read_records(path)) == 30


def test_a_resaved_record_with_a_repeated_line_counts_each_game_once(path):
    play(path, games=2)
    lines = path.read_text().splitlines()
    path.write_bytes("\r\n\r\n".join([*lines, lines[-1]]).encode("utf-8-sig"))
    assert play(path) == play(None, resume=False)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"resume": False}, "already exists"),
        ({"seed": 1}, "played with seed 0, not 1"),
        ({"agents": AGENTS[:2]}, "played with agents"),
        ({"game": "oomw"}, "played with options"),
        ({"gauntlet": True}, "played with gauntlet false"),
    ],
)
def test_another_arena_leaves_the_record_alone(path, changes, cause):
    play(path)
    path.write_bytes(before := path.read_bytes()[:-9])
    with pytest.raises(InputError, match=cause):
        play(path, **changes)
    assert path.read_bytes() == before


@pytest.mark.parametrize("text", ["shopping list", "a\nb\n", '{"version": 1}\n'])
def test_a_file_of_another_kind_is_left_alone(path, text):
    path.write_text(text)
    with pytest.raises(InputError):
        play(path)
    assert path.read_text() == text


def test_a_game_from_elsewhere_is_refused(path):
    play(path)
    stray = json.loads(path.read_text().splitlines()[1]) | {"agents": ["x", "y"]}
    path.write_text(path.read_text() + json.dumps(stray) + "\n")
    with pytest.raises(InputError, match="line 20 is not a game of this arena"):
        play(path)


@pytest.fixture
def weights(tmp_path, monkeypatch):
    """A run's one file, which holds the name of the built-in agent that it plays as."""
    file = tmp_path / "best.safetensors"
    file.write_text("greedy")
    monkeypatch.setattr(AgentName, "_from_file", lambda *_: make_agent(file.read_text()))
    return file


def test_an_agent_whose_weights_changed_is_refused(path, weights):
    agents = [weights.parent, players.first_cell]
    assert play(path, agents=agents) == play(path, agents=agents)
    weights.write_text("random")
    with pytest.raises(InputError, match="played with weights"):
        play(path, agents=agents)


@pytest.mark.parametrize("newest", ["expert-v1", "expert-v3"])
def test_an_arena_of_release_0_1_goes_on_with_the_expert_that_it_began_with(
    path, monkeypatch, newest
):
    """The sample is a whole arena of that release, so the games to come are known too."""
    monkeypatch.setitem(EXPERTS, "expert", newest)
    header, *games = (Path(__file__).parent / "samples/arena-0.1.jsonl").read_text().splitlines()
    path.write_text("\n".join([header, *games[:2], ""]))
    agents = ["expert:temperature=0.5", "heuristic", "mcts:20"]
    play_arena(make_game("omega", size=4), agents, 4, 7, record=path, resume=True)
    assert sorted(path.read_text().splitlines()) == sorted([header, *games])


def test_an_arena_of_any_release_goes_on(path):
    arena = {"game": make_game("omega", size=3), "agents": ["greedy", "random"]}
    play(path, **arena, games=2)
    path.write_text(re.sub(r'"release": "[^"]+"', '"release": "0.1.7"', path.read_text()))
    assert play(path, **arena, games=4) == play(path.with_name("whole"), **arena, games=4)


def test_a_worker_gets_the_version_that_a_record_names():
    earlier = entrants.enter("expert").with_weights("expert-v1")
    sent, start = pickle.loads(pickle.dumps(earlier)).agent, Position(make_game("omega"))
    assert (sent.analyse(start).policy == make_agent("expert-v1").analyse(start).policy).all()


@pytest.mark.parametrize("changed", [{"weights": {"expert": "expert-v99"}}, {"weights": []}])
def test_an_arena_that_this_release_would_play_otherwise_is_refused(path, changed):
    arena = {"game": make_game("omega", size=3), "agents": ["expert", "random"], "games": 2}
    play(path, **arena)
    header, *games = path.read_text().splitlines(keepends=True)
    settings = json.loads(header)
    settings["arena"] |= changed
    path.write_text("".join([json.dumps(settings), "\n", *games]))
    with pytest.raises(InputError, match=f"played with {next(iter(changed))}"):
        play(path, **arena)


def test_workers_get_the_weights_that_were_loaded_though_training_goes_on(weights):
    entrant = entrants.enter(weights.parent)
    weights.write_text("random")
    assert type(pickle.loads(pickle.dumps(entrant)).agent) is type(make_agent("greedy"))


def test_a_last_line_with_a_trailing_comma_is_named_and_not_deleted(path):
    play(path)
    path.write_text(text := path.read_text()[:-2] + ",}\n")
    with pytest.raises(InputError, match=r"line 19: this is not one whole JSON object.*,}"):
        play(path)
    assert path.read_text() == text


def test_two_arenas_cannot_share_a_record(path):
    with pytest.raises(InputError, match="another arena is writing"):
        play(path, progress=lambda done, total: play(path))
    assert play(path, resume=False)["games"] == 18  # the false start left nothing in the way


@pytest.mark.parametrize("cut", [0, 1, 9])
@pytest.mark.parametrize("tail", [b"\r\n", b" \n\n", b"\0" * 50])
def test_what_an_editor_or_a_power_cut_adds_after_the_last_line_does_no_harm(path, cut, tail):
    result, data, games = play(path), path.read_bytes(), games_in(path)
    path.write_bytes(data[: len(data) - cut] + tail)
    assert play(path) == result
    assert games_in(path) == games


def test_a_note_at_the_end_is_not_taken_for_a_cut_line_and_deleted(path):
    play(path)
    path.write_text(text := path.read_text() + "played on my laptop")
    with pytest.raises(InputError, match="line 20"):
        play(path)
    assert path.read_text() == text


def test_two_versions_of_one_game_are_refused(path):
    play(path)
    other = json.loads(path.read_text().splitlines()[1]) | {"opening": 1}
    path.write_text(path.read_text() + json.dumps(other) + "\n")
    with pytest.raises(InputError, match="lines 2 and 20 differ, but both are game 1"):
        play(path)


def test_a_folder_is_no_record(tmp_path):
    with pytest.raises(InputError, match="it is not a file"):
        play(tmp_path)
