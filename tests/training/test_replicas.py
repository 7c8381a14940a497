"""What the self-play learner does about workers before any starts. See tests/pipelines too."""

import pytest
import torch

import omega_training
from omega_env import InputError
from omega_training.algorithms.selfplay import learner
from omega_training.distributed import EditWatch, check_possible
from tests.training import learners, runs

CONFIG = learners.config("selfplay", "graph")


@pytest.fixture(autouse=True)
def no_team(monkeypatch):
    monkeypatch.setattr(learner, "Team", lambda *_: pytest.fail("torch.distributed was started"))


def test_there_are_no_workers_unless_asked_for_and_one_changes_nothing(tmp_path):
    plain = omega_training.train(CONFIG | {"threads": 2}, tmp_path / "plain")
    one = omega_training.train(CONFIG, tmp_path / "one", workers=1)
    assert runs.contents(plain.path) == runs.contents(one.path)


@pytest.mark.parametrize(
    ("workers", "overrides", "mend"),
    [
        (6, {}, "raise the games of selfplay.boards, or use --workers 5"),
        (4, {"selfplay.batch_size": 7}, "raise selfplay.batch_size, or use --workers 3"),
    ],
)
def test_more_workers_than_there_is_work_for_are_refused(workers, overrides, mend, tmp_path):
    with pytest.raises(InputError, match=mend):
        omega_training.train(CONFIG, tmp_path / "run", overrides=overrides, workers=workers)
    assert not list(tmp_path.iterdir())


def test_a_change_that_workers_cannot_follow_is_refused_and_a_hook_is_warned_of(tmp_path, caplog):
    class Replace(omega_training.Callback):
        def on_start(self, run):
            run.model.network.stem = torch.nn.Parameter(run.model.network.stem.clone())

    with pytest.raises(InputError, match="workers cannot follow"):
        omega_training.train(CONFIG, tmp_path / "run", callbacks=[Replace()], workers=2)

    layer = torch.nn.Linear(2, 2)
    watch = EditWatch(layer)
    for register in (layer.register_forward_hook, layer.weight.register_hook):
        register(print)
        watch.check()
        watch.check()
    assert caplog.text.count("runs in no other worker") == 2


def test_a_ray_client_is_refused():
    with pytest.raises(InputError, match="--ray auto"):
        check_possible("ray://127.0.0.1:10001")
