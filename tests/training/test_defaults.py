"""What a config leaves unsaid, what it extends, and what format 1 left unsaid."""

import shutil
from pathlib import Path

import pytest
import yaml

import omega_training
from omega_env import InputError
from omega_training import Config
from omega_training.config import dump_config, load_config, make_config
from omega_training.config.values import MAX_WHOLE
from omega_training.preset_files import STARTERS
from tests.training.runs import within

SAMPLES = Path(__file__).with_name("samples")
GAMES = [{}, {"game": "oomw"}, {"game": {"size": 10}}, {"game": {"size": 8, "players": 3}}]


@pytest.mark.parametrize("length", [{}, {"steps": 5000}, {"minutes": 1}], ids=str)
@pytest.mark.parametrize("game", GAMES, ids=str)
def test_an_empty_config_is_fast(game, length):
    fast = make_config("fast", game | length)
    assert make_config({"extends": "fast", **game, **length}).in_use() == fast.in_use()
    assert make_config(game | length).in_use() == fast.in_use()
    assert make_config(Config(**game, **length)) == make_config(game | length)


def test_only_a_new_network_with_the_usual_sizes_has_a_ramp():
    def ramp(overrides):
        return make_config("fast", overrides).settings.ramp_steps

    assert ramp({}) == ramp({"steps": 5000}) == ramp({"minutes": 1}) == 400_000
    assert ramp({"init": "expert"}) == ramp({"selfplay.batch_size": 64}) == 0
    assert ramp({"selfplay.rollout": 8, "selfplay.ramp_steps": 99}) == 99


def test_minutes_take_the_place_of_steps_that_nobody_asked_for():
    assert make_config({"minutes": 30}).steps == MAX_WHOLE
    both = make_config({"minutes": 30, "steps": 9000})
    assert (both.steps, both.schedule_steps, max(both.learning_rate)) == (9000, 9000, 9000)
    assert make_config({"steps": 9000}, {"minutes": 30}).steps == 9000


@pytest.mark.parametrize("name", STARTERS)
def test_every_starter_has_the_best_network_and_planes(name):
    for game, planes in {"omega": "groups", "oomw": "graph"}.items():
        config = make_config(name, {"game": game})
        assert (config.network.name, config.planes) == ("graph", planes)


@pytest.mark.parametrize(
    ("values", "overrides", "expected"),
    [
        ({"ppo": {}, "network": {"channels": 48}}, {}, ("ppo", "board", None)),
        ({"alphazero": {"simulations": 3}}, {}, ("alphazero", "graph", "groups")),
        ({"extends": "fast", "ppo": None}, {"network": "board"}, ("ppo", "board", None)),
        ({}, {"ppo.envs": 8, "network.blocks": 1}, ("ppo", "board", None)),
        ({"network": "graph", "planes": "graph"}, {}, ("selfplay", "graph", "graph")),
        ({"planes": "actions"}, {}, ("selfplay", "graph", "actions")),
        ({"planes": "features"}, {}, ("selfplay", "board", "features")),
        ({"format": 1}, {}, ("ppo", "board", None)),
        ({"init": "pretrained"}, {}, ("selfplay", "board", "features")),
        ({"init": "expert-v2"}, {}, ("selfplay", "graph", "groups")),
    ],
)
def test_what_a_config_says_implies_the_rest(values, overrides, expected):
    config = make_config(values, overrides)
    assert (config.algorithm, config.network.name, config.planes) == expected
    assert make_config(config) == config


def test_variants_are_chosen_for_the_network_that_init_brings():
    config = make_config("fast", {"init": "pretrained"})
    assert (config.optimiser, len(config.selfplay.boards)) == ("muon", 1)
    rates = (make_config("fast", {"init": init}).learning_rate for init in ("expert", None))
    trained, new = (max(rate.values()) for rate in rates)
    assert trained < new / 5


def test_a_file_wins_over_what_it_extends_and_over_its_variants(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "ring.txt").write_text("....\n.#..\n....\n")
    (tmp_path / "lab" / "base.yaml").write_text(
        "extends: strong\ngame: {board_map: ring.txt}\nevaluation: {games: 7}"
    )
    (tmp_path / "mine.yaml").write_text(
        "extends: lab/base.yaml\nsteps: 1e5\ngame: {players: 3}\n"
        "selfplay: {win_share: {0: 0, 50: 1}}"
    )
    config = load_config(tmp_path / "mine.yaml")
    assert config.game == {"board_map": "....\n.#..\n....", "players": 3}
    assert (config.evaluation.games, config.evaluation.every) == (7, 1_000_000)
    assert config.network.options == {"width": 48, "hops": 3, "symmetric": True}
    assert config.selfplay.entropy_weight == {0: 0.38, 100_000: 0.1}
    assert config.selfplay.win_share == {0: 0, 50: 1}
    assert load_config(tmp_path / "mine.yaml", {"game": "oomw"}).game == {"name": "oomw"}


def test_a_part_of_a_schedule_cannot_be_set():
    with pytest.raises(InputError, match="learning_rate has no keys of its own"):
        make_config("fast", {"learning_rate.0": 1})


@pytest.mark.parametrize(
    "sample", sorted(SAMPLES.glob("*/config.yaml")), ids=lambda p: p.parent.name
)
def test_a_stored_config_keeps_every_value(sample):
    stored = yaml.safe_load(sample.read_text())
    again = yaml.safe_load(dump_config(load_config(sample)))
    assert within(stored | {"format": 2}, again)


def test_format_1_fills_in_what_it_left_unsaid():
    config = load_config(SAMPLES / "run-2-selfplay" / "config.yaml")
    assert (config.selfplay.average_actions, config.selfplay.opening) == (False, 0)
    assert config.network.options == {"width": 16, "hops": 1, "symmetric": False}
    config = make_config({"format": 1, "minutes": 1})
    assert (config.steps, config.schedule_steps, config.learning_rate) == (10**6, None, {0: 2e-3})
    assert (config.optimiser, config.evaluation.every) == ("muon", 100_000)


def test_the_file_that_began_a_run_of_format_1_still_resumes_it(tmp_path):
    folder = shutil.copytree(SAMPLES / "run-2-selfplay", tmp_path / "run")
    before = omega_training.open_run(folder).config.in_use()
    file = {
        "algorithm": "selfplay",
        "game": {"size": 3},
        "threads": 1,
        "network": {"name": "graph", "options": {"width": 16, "hops": 1}},
        "evaluation": {"every": 256, "games": 4, "opponents": ["random"]},
        "selfplay": {"boards": [{"games": 8}], "batch_size": 32},
    }
    for steps in (320, 384):
        run = omega_training.train(file, folder, resume=True, overrides={"steps": steps})
        assert run.config.in_use() == before | {"steps": steps}
    assert [list(change) for change in run.changes] == [["at_step", "steps"]] * 2


@pytest.mark.parametrize(
    "use", [{"algorithm": "ppo"}, {"network": "board"}, {"init": "expert"}, {"game.players": 3}]
)
def test_the_defaults_follow_what_a_variant_chooses(use):
    variants = [{"when": {"game": "omega"}, "use": use}]
    assert make_config({"variants": variants}) == make_config({}, use)
    assert make_config({}, {"variants": variants}) == make_config({}, use)


def test_extends_cannot_be_overridden():
    with pytest.raises(InputError, match="--set extends has no effect"):
        make_config("fast", {"extends": "strong"})


def test_weights_in_the_home_folder_bring_their_network(monkeypatch):
    monkeypatch.setenv("HOME", str(SAMPLES))
    assert make_config({"init": "~/run-1-ppo"}).network.name == "board"
