"""One config trained with several seeds, side by side."""

import contextlib
import functools
import itertools
import json
import logging
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from omega_env._utils.errors import InputError
from omega_env._utils.seed_folder import SeedFolder, checked_seeds
from omega_env.agents.names import refuse_imports
from omega_env.arena.running import Progress
from omega_env.workers import open_pool
from omega_training.config import Config
from omega_training.config.layers import Overrides, Source, parsed_overrides
from omega_training.config.loading import resolve
from omega_training.preset_files import presets
from omega_training.runs.folder import RunFolder, config_to_resume, run_to_resume
from omega_training.runs.run import Callback, Metrics, Run, Seeds, share_done
from omega_training.runs.trainer import Interrupted, stop_after_iteration, train

_log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.25


class SeedsInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped the seeds, which are saved in the folder `path`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path


class _Ending(NamedTuple):
    seed: int
    is_finished: bool
    error: str | None = None


def train_seeds(
    config: Source | None = None,
    seeds: Iterable[int] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides | None = None,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: Progress | None = None,
) -> Seeds:
    """Train a run for each seed, in `seed-0/`, `seed-1/` and so on under `out`, and return them.

    Each has one thread unless the config sets `threads`, so that its result does not depend on
    how many `workers` train at once. A seed's failure is raised once the others have finished, and
    Ctrl-C once they are saved. A Ray cluster's nodes must share the folder.

    With `resume`, `config` may be the folder or be left out, `seeds` are added to those that it
    has, and any that is missing is started. `progress` gets the percentage saved, from a thread.
    """
    added = checked_seeds(seeds) if seeds is not None or not resume else []
    folder = _folder(config, out, resume)
    if "seed" in dict(parsed_overrides(overrides or ())):
        raise InputError("each run gets its seed from --seeds, so leave out --set seed")
    plan = _resumed if resume else _new
    planned = plan(folder, config, added, overrides or ())
    configs = {
        seed: one.model_copy(update={"seed": seed, "threads": one.threads or 1})
        for seed, one in planned.items()
    }
    first, existed = next(iter(configs.values())), folder.path.exists()
    with open_pool(workers, ray, gpus=int(first.device.startswith("cuda"))) as pool:
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.write_plan(sorted(configs), first.in_use("json"))
        shared = SeedFolder(folder.path.absolute())  # a cluster's workers start elsewhere
        endings = []
        with stop_after_iteration() as stop, _watching(folder, configs, stop, progress):
            wanted = itertools.takewhile(lambda _: not stop.is_set(), configs.values())
            for ending in pool.map_unordered(functools.partial(_train_seed, shared), wanted):
                endings.append(ending)
                if ending.is_finished:
                    _log.info("Seed %s has finished.", ending.seed)
                elif ending.error is None:  # a seed in this process gets the signal itself
                    stop.set()

    if failed := next((ending for ending in endings if ending.error), None):
        if not resume and not any(folder.run(seed).exists() for seed in configs):
            folder.plan.unlink()  # so that the mended command can use the same folder
            if not existed:
                folder.path.rmdir()
            raise InputError(failed.error)
        raise InputError(f"seed {failed.seed}: {failed.error}")
    if sum(ending.is_finished for ending in endings) < len(configs):
        raise SeedsInterrupted(folder.path)
    return Seeds(folder.path)


def _folder(config: Source | None, out: str | os.PathLike[str] | None, resume: bool) -> SeedFolder:
    named = Path(os.path.expanduser(config)) if isinstance(config, str | os.PathLike) else None
    path = None if out is None else Path(os.path.expanduser(out))
    if resume and named and not (named.is_file() or config in presets()):
        if path and path.resolve() != named.resolve():
            raise InputError(f"seeds go on in their own folder, so leave out --out or {named}")
        return SeedFolder(named)
    name = named.stem if named else "seeds"
    return SeedFolder(path or (RunFolder.only if resume else RunFolder.unused)(name).path)


def _new(
    folder: SeedFolder, source: Source | None, seeds: list[int], overrides: Overrides
) -> dict[int, Config]:
    if source is None:
        raise InputError("name a preset or a config file, or pass a dict or a Config")
    if folder.plan.exists():
        raise InputError(
            f"{folder.path} already holds seeds; add --resume, or choose another --out"
        )
    RunFolder(folder.path).check_is_new()
    return dict.fromkeys(seeds, resolve(source, overrides, to_train=True))


def _resumed(
    folder: SeedFolder, source: Source | None, added: list[int], overrides: Overrides
) -> dict[int, Config]:
    """Each seed's config. One that has yet to start takes that of one that has."""
    if not folder.plan.exists():
        raise InputError(f"there are no seeds to resume in {folder.path}: it has no seeds.json")
    if isinstance(source, str | os.PathLike) and not os.path.isfile(os.path.expanduser(source)):
        source = None  # it only named the folder
    seeds = checked_seeds(sorted({*folder.seeds(), *added}))
    started = {
        seed: config_to_resume(*run_to_resume(source, folder.run(seed)), overrides)
        for seed in seeds
        if RunFolder(folder.run(seed)).config.exists()
    }
    usual = next(iter(started.values()), None)
    if usual is None:
        planned = folder.read_plan().config
        usual = resolve(source or planned, overrides, to_train=True)
        refuse_imports([] if source else planned, folder.plan)
    return started | {seed: usual for seed in seeds if seed not in started}


class _StopWithTheOthers(Callback):
    def __init__(self, folder: SeedFolder) -> None:
        self._folder = folder

    def on_iteration(self, run: Run, figures: Metrics) -> bool:
        return not self._folder.stop.exists()


def _train_seed(folder: SeedFolder, config: Config) -> _Ending:
    """Safe to repeat: a seed whose worker has died goes on from its last save."""
    seed, path = config.seed, folder.run(config.seed)
    if not folder.plan.exists():
        return _Ending(seed, False, f"a worker cannot see {folder.path}; use a shared folder")
    callbacks, resume = [_StopWithTheOthers(folder)], RunFolder(path).config.exists()
    try:
        run = train(config, path, callbacks=callbacks, resume=resume, workers=1, progress=False)
    except Interrupted:
        return _Ending(seed, False)
    except (InputError, OSError) as error:  # raising it would stop the other seeds unsaved
        return _Ending(seed, False, str(error))
    return _Ending(seed, run.is_finished)


@contextlib.contextmanager
def _watching(
    folder: SeedFolder, configs: dict[int, Config], stop: threading.Event, progress: Progress | None
) -> Iterator[None]:
    """Pass `stop` on to the workers and read their progress, through the folder that they share."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            if stop.is_set():
                folder.stop.touch()
            if progress:
                shares = [_share_saved(folder.run(seed), one) for seed, one in configs.items()]
                progress(int(100 * sum(shares) / len(shares)), 100)

    folder.stop.unlink(missing_ok=True)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        folder.stop.unlink(missing_ok=True)


def _share_saved(path: Path, config: Config) -> float:
    try:
        saved = json.loads(RunFolder(path).summary.read_bytes())
        return share_done(config, saved["steps"], saved["seconds"])
    except (OSError, ValueError, LookupError):  # it has yet to start, or to be repaired
        return 0.0
