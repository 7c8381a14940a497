import sys

from tests.pipelines.ray_cluster import run_on_cluster
from tests.training import runs


def test_alphazero_learns_the_same_on_two_ray_nodes_as_in_one_process(tmp_path):
    local = runs.train(tmp_path / "local", "alphazero", "steps=256")
    arguments = runs.arguments(tmp_path / "spread", "alphazero", "steps=256")
    done = run_on_cluster(
        [sys.executable, "-m", "omega_env", *arguments, "--workers=2", "--ray=auto"]
    )
    assert done.returncode == 0, done.stderr
    assert runs.contents(tmp_path / "spread") == runs.contents(local)
