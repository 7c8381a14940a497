import logging
import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import omega_training
from omega_env import InputError, Position, make_agent, make_game
from omega_training import Callback, Config, open_run
from omega_training.config import dump_config, make_config
from tests.training import runs


class Diary(Callback):
    def __init__(self):
        self.entries = []

    def on_start(self, run):
        self.entries.append(("start", run.steps))

    def on_iteration(self, run, figures):
        self.entries.append(("iteration", figures["steps"]))

    def on_evaluation(self, run, results):
        self.entries.append(("evaluation", *results))

    def on_save(self, run):
        self.entries.append(("save", open_run(run).steps))

    def on_end(self, run):
        self.entries.append(("end", run.steps))


class At256(Callback):
    def __init__(self, action):
        self.action = action

    def on_iteration(self, run, figures):
        return self.action() if figures["steps"] == 256 else None


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return runs.run(tmp_path_factory.mktemp("runs") / "whole", snapshot_every=200)


def test_callbacks_see_each_iteration_evaluation_and_save(tmp_path):
    runs.run(tmp_path / "run", callbacks=[diary := Diary()], steps=256)
    assert diary.entries == [
        ("start", 0),
        ("iteration", 128),
        ("iteration", 256),
        ("evaluation", "steps", "wins/random", "draws/random"),
        ("save", 256),
        ("end", 256),
    ]


def test_a_run_reads_back_from_its_folder(whole):
    opened = open_run(str(whole.path))
    assert (opened.history, opened.best, opened.config) == (whole.history, whole.best, whole.config)
    assert (opened.steps, opened.is_finished, list(opened.snapshots)) == (512, True, [256, 512])
    agents = opened.agent("latest"), opened.agent(512), whole.model.agent(), opened.agent(256)
    *latest, earlier = (tuple(agent.analyse(Position(whole.game)).policy) for agent in agents)
    assert len(set(latest)) == 1 and earlier not in latest
    assert make_agent(whole).home_game == whole.game
    with pytest.raises(InputError, match="choose from 'best', 'latest', 256, 512"):
        opened.agent("last")
    with pytest.raises(InputError, match="there is no run in"):
        open_run(whole.path.parent)


def prune():
    raise LookupError("pruned")


@pytest.mark.parametrize(
    ("action", "raised"),
    [
        (lambda: np.False_, None),
        (prune, LookupError),
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_a_stopped_run_is_saved_and_resumes_exactly(action, raised, whole, tmp_path):
    def start():
        return runs.run(tmp_path / "run", callbacks=[At256(action)], evaluation__every=512)

    if raised:
        with pytest.raises(raised):
            start()
    else:
        assert not start().is_finished
    assert open_run(tmp_path / "run").steps == 256
    assert omega_training.train(out=tmp_path / "run", resume=True).is_finished
    assert runs.contents(tmp_path / "run") == runs.contents(whole.path)


def process_state():
    return (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
        torch.get_rng_state().tolist(),
        torch.get_num_threads(),
        torch.is_grad_enabled(),
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        logging.getLogger("omega_training").handlers[:],
        os.getcwd(),
    )


def test_training_leaves_the_process_as_it_found_it(tmp_path):
    with torch.no_grad():
        before = process_state()
        run = runs.run(tmp_path / "run", steps=128, threads=torch.get_num_threads() + 1)
        run.agent().check(make_game("omega", size=4))
        assert process_state() == before


def test_runs_in_two_threads_equal_one_alone(whole, tmp_path):
    with ThreadPoolExecutor(2) as threads:
        both = list(threads.map(runs.run, [tmp_path / "a", tmp_path / "b"]))
    for run in both:  # only now, since building a network borrows torch's global generator
        assert runs.contents(run.path) == runs.contents(whole.path)


def test_without_progress_it_reports_through_logging_alone(tmp_path, caplog, capsys):
    with caplog.at_level(logging.INFO, "omega_training"):
        config = Config(**runs.SETTINGS["ppo"] | {"steps": 1})
        omega_training.train(config, tmp_path / "run", progress=False)
    assert "on cpu, in float32" in caplog.text
    assert "wins v random" in caplog.text
    assert capsys.readouterr() == ("", "")


def test_any_source_gives_the_same_config_and_is_left_unchanged():
    values, overrides = {"game": {"size": 3}, "ppo": {"envs": 8}}, {"game.players": np.int64(3)}
    configs = [make_config(source, overrides) for source in (values, Config(**values))]
    assert configs[0] == configs[1] == make_config(values, ["game.players=3"])
    assert "players: 3" in dump_config(configs[0])
    assert values["game"] == {"size": 3}
    game = make_game("omega", size=3, players=3)
    assert make_config({"game": game}, {"seed": 1}).make_game() == configs[0].make_game() == game


def test_importing_the_package_needs_no_torch():
    script = "import sys, omega_training; assert 'torch' not in sys.modules\n"
    script += "sys.modules['torch'] = None; omega_training.train"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install '.[train]'" in done.stderr
