"""The manual's recipes for trackers, with the real clients, offline and with only loopback."""

import json
import sys

from omega_training import open_run
from tests.pipelines.ray_cluster import run_isolated
from tests.snippets import NEEDS_TRACKERS, blocks_of

OFFLINE = {"WANDB_MODE": "offline", "MLFLOW_ALLOW_FILE_STORE": "true"}
READ_BACK = """
import json, pathlib
from wandb.proto.wandb_internal_pb2 import Record

assert not wandb.env.error_reporting_enabled()
assert mlflow.environment_variables.MLFLOW_DISABLE_TELEMETRY.get()

[logged] = pathlib.Path("wandb").glob("offline-run-*/*.wandb")
data, found = logged.read_bytes()[7:], {"wandb": []}
while data:  # LevelDB's log: a checksum, a length and a kind, and then each record
    end = 7 + int.from_bytes(data[4:6], "little")
    items = Record.FromString(data[7:end]).history.item
    row = {item.key or item.nested_key[0]: json.loads(item.value_json) for item in items}
    found["wandb"] += [[row["_step"], row["mine/norm"]]] if row else []
    data = data[end:]

tracked = mlflow.last_active_run()
metrics = mlflow.MlflowClient().get_metric_history(tracked.info.run_id, "mine.norm")
found["mlflow"] = [[metric.step, metric.value] for metric in metrics]
assert (tracked.info.status, tracked.data.params["algorithm"]) == ("FINISHED", "selfplay")
pathlib.Path("found.json").write_text(json.dumps(found))
"""


def test_each_tracker_gets_a_runs_figures_at_their_steps(tmp_path, monkeypatch):
    homes = dict.fromkeys(("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"), str(tmp_path))
    store = {"MLFLOW_TRACKING_URI": (tmp_path / "mlruns").as_uri()}
    for name, value in (OFFLINE | homes | store).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "page.py").write_text("\n".join([*blocks_of(NEEDS_TRACKERS), READ_BACK]))
    done = run_isolated([sys.executable, "page.py"], tmp_path)
    assert done.returncode == 0, done.stderr

    found = json.loads((tmp_path / "found.json").read_text())
    for tracker in ("wandb", "mlflow"):
        history = open_run(tmp_path / "runs" / tracker).history
        assert found[tracker] == [[row["steps"], row["mine/norm"]] for row in history]
        assert len(history) == 13  # the iterations up to the callback's 16,384 steps
