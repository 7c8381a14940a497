"""The first release's way to train. `omega_training.train` takes callbacks and returns the run."""

from omega_training.config import Config
from omega_training.runs import trainer
from omega_training.runs.folder import RunFolder


def train(
    config: Config,
    folder: RunFolder,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> bool:
    """Train until the config's end and return True, or until Ctrl-C and return False."""
    try:
        return trainer.train(
            config, folder.path, resume=resume, workers=workers, ray=ray
        ).is_finished
    except trainer.Interrupted:
        return False
