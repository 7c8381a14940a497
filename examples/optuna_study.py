"""Search for good training settings with Optuna, and prune the trials that fall behind.

It needs `pip install optuna`. The study is kept in a file, so the same command adds trials to it.
"""

import argparse
from pathlib import Path

import optuna

import omega_training
from omega_training.runs.loop import DivergedError

EVALUATIONS = 5  # in each trial; a trial can be pruned at any but the first


class Pruning(omega_training.Callback):
    """Reports each evaluation to Optuna, and stops the run if Optuna has seen enough."""

    def __init__(self, trial: optuna.Trial, opponent: str) -> None:
        self.trial, self.opponent = trial, opponent
        self.scores: list[float] = []

    def on_evaluation(self, run: omega_training.Run, results: dict[str, float]) -> bool:
        score = results[f"wins/{self.opponent}"] + results[f"draws/{self.opponent}"] / 2
        # By number, not by steps: settings that change an iteration's length must still line up.
        self.trial.report(score, step=len(self.scores))
        self.scores.append(score)
        return not self.trial.should_prune()


def run_trial(trial: optuna.Trial, flags: argparse.Namespace) -> float:
    rate = trial.suggest_float("learning_rate", 3e-4, 3e-2, log=True)
    overrides = {
        "learning_rate": {0: rate, flags.steps: rate / 10},
        "weight_decay": trial.suggest_float("weight_decay", 1e-4, 1e-1, log=True),
        "steps": flags.steps,
        "seed": trial.number,
        "evaluation.every": flags.steps // EVALUATIONS,
        "evaluation.opponents": [flags.opponent],
    }
    pruning = Pruning(trial, flags.opponent)
    run = omega_training.train(
        flags.config,
        flags.out / f"trial-{trial.number}",
        overrides=overrides,
        callbacks=[pruning],
        progress=False,
    )
    if not run.is_finished:
        raise optuna.TrialPruned
    return pruning.scores[-1]


def main(arguments: list[str] | None = None) -> optuna.Study:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="fast", help="a preset or a config file")
    parser.add_argument("--opponent", default="heuristic", help="whom the trials are scored on")
    parser.add_argument("--steps", type=int, default=100_000, help="of each trial")
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--out", type=Path, default=Path("runs/study"))
    flags = parser.parse_args(arguments)

    flags.out.mkdir(parents=True, exist_ok=True)
    path = str(flags.out / "study.log")
    # The default lock is a symbolic link, which most Windows accounts may not make.
    lock = optuna.storages.journal.JournalFileOpenLock(path)
    journal = optuna.storages.journal.JournalFileBackend(path, lock)
    study = optuna.create_study(
        study_name="omega",
        storage=optuna.storages.JournalStorage(journal),
        load_if_exists=True,
        direction="maximize",
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=1),
    )
    # Settings that make training diverge fail their own trial, and the study goes on.
    study.optimize(lambda trial: run_trial(trial, flags), flags.trials, catch=[DivergedError])

    best = study.best_trial
    print(f"Trial {best.number} scored {best.value:.1%} with {best.params}.")
    print("It had one seed, and was picked for being the best. Confirm it with omega compare.")
    return study


if __name__ == "__main__":
    main()
