"""What the self-play learner does about workers before any starts. See tests/pipelines too."""

import pytest

import omega_training
from omega_env import InputError
from omega_training.algorithms.selfplay import parallel
from omega_training.distributed.team import check_possible
from tests.training import learners, runs

CONFIG = learners.config("selfplay", "graph")


@pytest.fixture(autouse=True)
def no_team(monkeypatch):
    monkeypatch.setattr(parallel, "Team", lambda *_: pytest.fail("torch.distributed was started"))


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


def test_a_ray_client_is_refused():
    with pytest.raises(InputError, match="--ray auto"):
        check_possible("ray://127.0.0.1:10001")
