"""Presets fit themselves to the game, and to the length of the run."""

import json

import pytest

import omega_training
from omega_env import InputError, make_game
from omega_training.config import dump_config, load_config, make_config
from omega_training.preset_files import presets
from tests.cli.commands import output, refusal

TINY = [
    "threads=1",
    "network.options={width: 16, hops: 1}",
    "evaluation={games: 2, opponents: [random]}",
    "selfplay.boards=[{games: 8}]",
    "selfplay.batch_size=64",
]


def sizes(config):
    return [config.make_game(**board.options).options["size"] for board in config.selfplay.boards]


def test_schedules_and_boards_stretch_to_the_steps():
    config = make_config("fast", {"steps": 17_000})
    assert config.learning_rate == {0: 2e-3, 250: 1.3e-2, 2000: 1.3e-2, 8500: 5e-3, 17_000: 1e-4}
    assert config.selfplay.entropy_weight == {0: 0.5, 17_000: 0.18}
    assert [board.from_step for board in config.selfplay.boards] == [0, 8500]
    assert make_config("alphazero", {"steps": 9000}).alphazero.warm_start.steps == 1200


@pytest.mark.parametrize("name", presets())
@pytest.mark.parametrize("steps", [1, 24_000, 10**9])
def test_every_preset_ends_its_schedule_with_the_run(name, steps):
    usual, config = make_config(name), make_config(name, {"steps": steps})
    assert max(usual.learning_rate) == usual.steps
    assert list(config.learning_rate.values()) == list(usual.learning_rate.values())
    assert max(config.learning_rate) == steps or steps == 1


def test_a_schedule_that_is_given_or_has_no_length_stays_as_written():
    rates = {0: 0.5, 100: 0.1}
    assert make_config("fast", {"steps": 1000, "learning_rate": rates}).learning_rate == rates
    assert make_config({"learning_rate": rates}, {"steps": 1000}).learning_rate == rates


def test_a_run_keeps_the_resolved_values_when_it_is_extended(tmp_path):
    config = make_config("fast", {"steps": 17_000, "game.size": 10})
    (tmp_path / "config.yaml").write_text(dump_config(config))
    extended = load_config(tmp_path / "config.yaml", {"steps": 34_000})
    assert extended.in_use() == config.in_use() | {"steps": 34_000}


def test_with_minutes_the_schedules_follow_the_clock(tmp_path, monkeypatch):
    clock = iter(range(1000))
    monkeypatch.setattr("omega_training.runs.loop.perf_counter", lambda: 10.0 * next(clock))
    seen = []

    class Watched(omega_training.Learner):
        def iterate(self, steps, seed):
            seen.append(steps)
            return 1_000_000, {}

    omega_training.register_algorithm("watched", Watched)
    given = {"algorithm": "watched", "minutes": 40 / 60, "game.size": 3, "evaluation.games": 2}
    run = omega_training.train("fast", tmp_path / "run", overrides=given, progress=False)
    assert seen == pytest.approx([0, 425_000, 850_000, 1_275_000], rel=0.01)
    assert run.is_finished


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [5, 9]),
        ({"game.size": 3}, [3]),
        ({"game.size": 10}, [5, 10]),
        ({"game.size": 8, "game.players": 4}, [5, 8]),
        ({"network.name": "board"}, [5]),
        ({"game.name": "oomw"}, [make_game("oomw").options["size"]]),
    ],
)
def test_fast_brings_other_boards_only_where_they_fit(changes, expected):
    assert sizes(make_config("fast", changes)) == expected


def test_an_override_wins_over_a_variant():
    assert make_config("fast", {"game.name": "oomw", "steps": 5000}).steps == 5000


def test_a_misspelt_condition_is_refused():
    with pytest.raises(InputError, match="unknown condition 'player'; did you mean 'players'"):
        make_config({"variants": [{"when": {"player": 3}, "use": {"steps": 1}}]})


def test_train_takes_the_flags_of_the_game(tmp_path, capsys):
    game = "--size", 3, "--players", 3
    output(capsys, "train", "fast", *game, "--out", tmp_path, "--set", "steps=64", *TINY)
    assert omega_training.open_run(tmp_path).game == make_game("omega", size=3, players=3)
    output(capsys, "train", tmp_path, *game, "--resume", "--set", "steps=128")
    assert json.loads((tmp_path / "run.json").read_text())["steps"] == 128
    assert "size from 3 to 4" in refusal(capsys, "train", tmp_path, "--size", 4, "--resume")


def test_another_game_drops_the_options_of_the_presets(tmp_path, capsys):
    short = "steps=1", "ppo.envs=4", "ppo.rollout_steps=8", "evaluation.games=2"
    config = tmp_path.with_suffix(".yaml")
    config.write_text("extends: quickstart\ngame: {size: 3, players: 3}")
    output(capsys, "train", config, "--game", "oomw", "--out", tmp_path, "--set", *short)
    assert omega_training.open_run(tmp_path).game == make_game("oomw")


def test_the_bare_list_has_the_starters_and_all_has_the_rest(capsys):
    def listed(*flags):
        lines = output(capsys, "train", *flags).splitlines()
        return {line.split()[0]: line for line in lines if line.startswith("  ")}

    assert list(listed()) == ["fast", "strong", "quickstart", "alphazero"]
    assert set(listed("--all")) == set(presets())


@pytest.mark.parametrize("name", ["fast", "strong"])
@pytest.mark.parametrize(
    "game",
    [
        {"name": "oomw"},
        {"pie_rule": True},
        *({"size": size, "players": players} for size in (3, 8, 10) for players in (2, 3, 4)),
    ],
    ids=str,
)
def test_the_starters_end_on_the_board_that_was_asked_for(name, game):
    config = make_config(name, {f"game.{key}": value for key, value in game.items()})
    last = [board for board in config.selfplay.boards if board.is_active(config.steps - 1)]
    assert config.make_game() in [config.make_game(**board.options) for board in last]
    assert max(config.learning_rate) == config.steps


def test_a_timed_run_cannot_lose_its_only_limit():
    timed = make_config("fast", {"minutes": 5}).in_use()
    with pytest.raises(InputError, match="would never end; set steps too"):
        make_config(timed, {"minutes": None})
    assert make_config(timed, {"minutes": None, "steps": 9000}).steps == 9000


def test_a_schedule_that_stretches_beyond_the_limit_is_refused():
    with pytest.raises(InputError, match="learning_rate"):
        make_config("strong", {"schedule_steps": 1, "steps": 10**15})
