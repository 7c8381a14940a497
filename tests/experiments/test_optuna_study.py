import runpy

import optuna
import yaml

from omega_training import open_run
from tests.experiments.tiny import TINY
from tests.snippets import ROOT


def test_a_pruned_trial_stops_training_and_the_others_finish(tmp_path, monkeypatch, capsys):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY))
    monkeypatch.setattr(optuna.pruners.MedianPruner, "prune", lambda _, study, trial: trial.number)
    main = runpy.run_path(str(ROOT / "examples" / "optuna_study.py"))["main"]
    flags = ["--config", tmp_path / "tiny.yaml", "--out", tmp_path, "--steps", 128, "--trials", 2]
    whole, pruned = main(list(map(str, flags))).trials

    assert (whole.state.name, pruned.state.name) == ("COMPLETE", "PRUNED")
    assert whole.value == open_run(tmp_path / "trial-0").history[-1]["wins/heuristic"]
    assert open_run(tmp_path / "trial-1").steps == 64
    assert "Trial 0 scored" in capsys.readouterr().out
