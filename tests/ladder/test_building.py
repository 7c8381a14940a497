import dataclasses
import itertools
import json
import shutil
import sys
from pathlib import Path

import pytest

import omega_env.ladder
from omega_env import InputError, make_game
from omega_env.ladder import Ladder, Rung, build_ladder, ladders, rate
from omega_env.ladder.rating import rating_report
from omega_env.ladder.rungs import open_ladder
from tests.cli.commands import output, refusal

SAMPLE = Path(__file__).with_name("samples") / "ladder-1.json"
WEIGHTS = Path(omega_env.__file__).with_name("networks") / "expert-v1" / "omega-2.safetensors"
SIDE_4 = make_game(size=4)


def gaps(ladder):
    return [upper.rating - lower.rating for lower, upper in itertools.pairwise(ladder.rungs)]


def test_temperatures_bridge_the_gap_to_the_first_agent():
    ladder = build_ladder(make_game(size=3), ["expert"], "mine", games=100)
    assert [ladder.rungs[0].agent, ladder.rungs[-1].agent] == ["random", "expert-v3"]
    temperatures = [float(rung.agent.partition("=")[2]) for rung in ladder.rungs[1:-1]]
    assert len(temperatures) > 1
    assert temperatures == sorted(temperatures, reverse=True)
    assert max(gaps(ladder)) <= 250


def test_a_weaker_agent_is_left_out_and_a_wide_gap_is_warned_of(caplog):
    ladder = build_ladder(SIDE_4, ["heuristic", "greedy"], "mine", games=40, fill=False)
    assert [rung.agent for rung in ladder.rungs] == ["random", "heuristic"]
    assert "greedy did not beat heuristic" in caplog.text
    assert "add an agent between" in caplog.text


def test_the_command_builds_a_ladder_and_measures_the_same_ratings_again(capsys, tmp_path):
    first, again = tmp_path / "mine.json", tmp_path / "again.json"
    flags = "--size", 3, "--games", 60, "--workers", 1
    assert "heuristic" in output(capsys, "ladder", "--build", "heuristic", *flags, "--out", first)
    output(capsys, "ladder", first, "--out", again, "--workers", 1)
    assert open_ladder(again).rungs == open_ladder(first).rungs
    assert "already exists" in refusal(capsys, "ladder", first, "--out", again)
    rated = json.loads(output(capsys, "rate", "greedy", "--ladder", first, "--games", 24, "--json"))
    assert (rated["ladder"], rated["options"]["size"]) == ("mine", 3)


def test_the_command_lists_and_shows_the_ladders(capsys):
    listed = [line.split()[0] for line in output(capsys, "ladder").splitlines()]
    assert listed == [ladder.name for ladder in ladders()]
    assert "expert-v2:temperature=50" in output(capsys, "ladder", "omega-5-v1")
    assert "--out must name" in refusal(capsys, "ladder", "--build", "expert")


@pytest.mark.parametrize("agent", ["run", "run:2", "run/best.safetensors"])
def test_a_ladder_owns_its_weights_and_moves_with_them(agent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run").mkdir(), Path("here").mkdir()
    shutil.copy(WEIGHTS, "run/best.safetensors")
    built = build_ladder(SIDE_4, [agent], "mine", games=20, fill=False)
    shutil.rmtree("run")
    built.save("here/mine.json")
    open_ladder("here/mine.json").save("copy.json")
    Path("here").rename("there")
    for ladder in "there/mine.json", "copy.json":
        assert open_ladder(ladder).digest == built.digest
        rated = rate("expert-v2", games=24, ladder=ladder)
        assert rated.to_dict()["rungs"][-1]["agent"] == Path(agent).name
        assert tmp_path.name not in rating_report(rated).to_html() + Path(ladder).read_text()


def test_a_ladder_notices_that_its_weights_have_changed(tmp_path):
    build_ladder(SIDE_4, [WEIGHTS], "mine", games=20, fill=False).save(tmp_path / "mine.json")
    [copy] = tmp_path.rglob("*.safetensors")
    shutil.copy(WEIGHTS.parents[1] / "expert-v2" / WEIGHTS.name, copy)
    with pytest.raises(InputError, match="does not have the weights that mine was built with"):
        rate("expert-v2", games=24, ladder=tmp_path / "mine.json")


def test_ladders_are_told_apart_by_content_and_not_by_name():
    first = ladders()[0]
    assert dataclasses.replace(first, name="other").digest == first.digest
    changed = [dataclasses.replace(first, rungs=first.rungs[:-1]), *ladders()]
    changed.append(dataclasses.replace(first, opening=2))
    assert len({ladder.digest for ladder in changed}) == len(changed)


def test_measuring_again_keeps_a_first_rung_that_is_not_random(capsys, tmp_path):
    rungs = Rung("greedy", 300), Rung("heuristic", 500)
    Ladder("old", SIDE_4, 2, rungs, 40, 0).save(tmp_path / "old.json")
    output(capsys, "ladder", tmp_path / "old.json", "--out", tmp_path / "new.json")
    agents = [rung.agent for rung in open_ladder(tmp_path / "new.json").rungs]
    assert agents == ["random", "greedy", "heuristic"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_weights_whose_name_is_not_utf8_make_a_rung(tmp_path):
    weights = shutil.copy(WEIGHTS, tmp_path / "caf\udce9.safetensors")
    build_ladder(SIDE_4, [weights], "mine", games=20, fill=False).save(tmp_path / "mine.json")
    assert open_ladder(tmp_path / "mine.json").rungs[1].name == weights.name


def test_a_ladder_of_the_first_format_opens():
    ladder = open_ladder(SAMPLE)
    assert (ladder.name, ladder.game, ladder.opening) == ("sample", SIDE_4, 4)
    assert ladder.rungs[:2] == (Rung("random", 0), Rung("greedy", 250))
    assert ladder.rungs[2] == Rung(
        f"{SAMPLE.parent / 'net.safetensors'}:16", 480, "0123456789abcdef"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_ladder_reads_as_windows_saves_it(encoding, tmp_path):
    shutil.copy(SAMPLE, plain := tmp_path / "plain.json")
    (tmp_path / "saved.json").write_text(SAMPLE.read_text(), encoding, newline="\r\n")
    assert open_ladder(tmp_path / "saved.json") == open_ladder(plain)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2.*upgrade"),
        ({"rungs": []}, "number of rungs"),
        ({"rungs": [{"agent": "python:os:getcwd", "rating": 0}]}, "not built in"),
        ({"rungs": [{"agent": "random", "rating": 0}] * 2}, "must rise"),
        ({"rungs": [{"agent": "random", "rating": 1e9}]}, "rating of random"),
        ({"rungs": [{"agent": "random"}]}, "has no 'rating'"),
        ({"opening": 999}, "opening"),
        ({"name": "omega-5-v1"}, "name of a shipped ladder"),
        ({"rungs": 5}, "rungs must be a list"),
        ({"rungs": ["random"]}, "each rung must be an object"),
        ({"rungs": [{"agent": "expert:8", "rating": 0}]}, "write it with expert-v"),
        ({"version": "1"}, "version must be a whole number"),
        ({"options": None}, "options must be an object"),
        ({"options": {"board_map": "/etc/hosts"}}, "must be the map itself"),
    ],
)
def test_a_damaged_ladder_is_refused(change, message, tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(InputError, match=message):
        open_ladder(tmp_path / "bad.json")


@pytest.mark.parametrize("agents", ["expert", [], [len], ["python:tests.arena.players:first_cell"]])
def test_only_agents_that_last_can_be_rungs(agents):
    with pytest.raises(
        InputError, match=r"list of names|number of agents|a rung is|text or a path"
    ):
        build_ladder(SIDE_4, agents, "mine")


@pytest.mark.parametrize(
    ("agent", "name", "message"),
    [
        ("greedy", "omega-5-v1", "name of a shipped ladder"),
        ("model.zip", "mine", "a rung is"),
        ("expert:temperature=0.5", "mine", "tried at many temperatures"),
    ],
)
def test_the_command_refuses_before_it_plays(agent, name, message, capsys, tmp_path):
    out = tmp_path / f"{name}.json"
    assert message in refusal(capsys, "ladder", "--build", agent, "--out", out)


def test_a_rung_that_the_agent_would_never_reach_must_be_sound_too():
    rungs = *ladders()[0].rungs, Rung("greedy:5", 9000)
    with pytest.raises(InputError, match="greedy does not search"):
        rate("random", games=12, ladder=dataclasses.replace(ladders()[0], name="mine", rungs=rungs))


@pytest.mark.skipif(sys.platform == "win32", reason="a link needs a privilege there")
def test_a_ladder_in_a_linked_folder_finds_its_weights(tmp_path):
    (tmp_path / "deep" / "down").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "deep" / "down")
    weights = shutil.copy(WEIGHTS, tmp_path / "net.safetensors")
    build_ladder(SIDE_4, [weights], "mine", games=20, fill=False).save(tmp_path / "link" / "a.json")
    assert rate("random", games=12, ladder=tmp_path / "link" / "a.json").games == 12


def test_an_error_spells_out_the_control_characters_of_a_file(capsys, tmp_path):
    fields = json.loads(SAMPLE.read_text()) | {"name": "a\x1b[31mb"}
    (file := tmp_path / "red.json").write_text(json.dumps(fields))
    assert r"a\x1b[31mb is for" in refusal(capsys, "rate", "random", "--ladder", file, "--size", 6)
