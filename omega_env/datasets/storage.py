"""Writes episodes where Minari keeps its datasets. Nothing else here imports Minari."""

import contextlib
import dataclasses
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import h5py  # type: ignore[import-untyped]  # noqa: F401 - Minari would miss it only when writing
import minari
from gymnasium.envs.registration import EnvSpec
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.dataset.minari_storage import MinariStorage
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage import get_dataset_path

from omega_env._utils.errors import InputError
from omega_env._utils.files import partial_name, refuse_existing, replace, sole_writer
from omega_env._utils.interrupts import uninterrupted
from omega_env._utils.text import counted
from omega_env.batching.planes import Observer
from omega_env.datasets.episodes import Episode

#: Of the episodes' layout: their infos and what they mean.
LAYOUT_VERSION = 1

_ID = re.compile(r"([\w-]{2,100}/){0,8}[\w-]{1,100}-v\d{1,9}")
_EPISODES_AT_ONCE = 64
_DATA = "data"  # the folder in which Minari keeps a dataset's files
_BOOKKEEPING = 64 * 1024  # bytes; more than HDF5 adds to an episode
_NO_TIME_LIMIT = 2**31 - 1  # games end by their own rules, but d3rlpy needs a number


def checked_folder(dataset_id: str, overwrite: bool) -> Path:
    if not isinstance(dataset_id, str) or not _ID.fullmatch(dataset_id):
        raise InputError(
            f"{dataset_id!r} is no Minari id; use a name and a version, as in expert-v0 or "
            "omega/expert-v0. MINARI_DATASETS_PATH sets the folder"
        )
    folder = Path(get_dataset_path(dataset_id)).absolute()
    # Minari takes any folder that holds `data` for a dataset, and looks for no others inside it.
    for namespace in folder.parents[: dataset_id.count("/")]:
        if namespace.name.lower() == _DATA or (namespace / _DATA).exists():
            raise InputError(
                f"{namespace.name} cannot be a namespace, since Minari would take it for a "
                "dataset or a part of one; choose another id"
            )
    if os.path.lexists(folder) and not (folder / _DATA / "metadata.json").is_file():
        raise InputError(f"{folder} exists and is no dataset; choose another id")
    refuse_existing(folder, overwrite)
    return folder


class Writer:
    """Adds episodes to a dataset, which is whole between any two calls."""

    def __init__(self, folder: Path, observer: Observer, metadata: dict[str, Any]) -> None:
        self._folder = folder
        self._waiting: list[Episode] = []
        #: How many episodes are safely in the file.
        self.stored = 0
        actions = gymnasium.spaces.Discrete(observer.game.actions)
        with uninterrupted():
            self._storage = MinariStorage.new(
                folder / _DATA, observer.make_space(), actions, _env_spec(observer)
            )
            self._storage.update_metadata(metadata)

    def add(self, episode: Episode) -> None:
        self._waiting.append(episode)
        if len(self._waiting) == _EPISODES_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        # Ctrl-C would be lost in h5py's clean-up, or would leave Minari's metadata half written.
        with uninterrupted():
            episodes, self._waiting = self._waiting, []
            self._check_disk_space(episodes)
            before, self.stored = self.stored, 0  # a failure within may spoil the whole file
            self._storage.update_episodes([EpisodeBuffer(**episode) for episode in episodes])
            self.stored = before + len(episodes)

    def finish(self) -> None:
        self.flush()
        with uninterrupted():
            ours = self._storage.metadata["omega_env"]
            self._storage.update_metadata({"omega_env": {**ours, "finished": True}})

    def _check_disk_space(self, episodes: list[Episode]) -> None:
        """HDF5 crashes on a full disk. A trial, unlike the free space, also meets any quota."""
        with tempfile.TemporaryFile(dir=self._folder) as trial:
            for episode in episodes:
                arrays = [episode["observations"], *episode["infos"].values()]
                trial.write(bytes(_BOOKKEEPING + 2 * sum(array.nbytes for array in arrays)))


@contextlib.contextmanager
def writing(
    dataset_id: str, overwrite: bool, observer: Observer, description: str, origin: dict[str, Any]
) -> Iterator[Writer]:
    """The dataset grows in a hidden folder, and replaces an old one only once it is whole."""
    metadata = {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "description": description,
        "requirements": ["omega-env"],
        "omega_env": {"layout": LAYOUT_VERSION, **origin, "finished": False},
    }
    with _claimed(dataset_id, overwrite) as (folder, partial):
        writer = Writer(partial, observer, metadata)
        try:
            yield writer
            writer.finish()
        except BaseException as error:
            with uninterrupted():
                with contextlib.suppress(OSError):
                    writer.flush()
                if writer.stored and not folder.exists():
                    replace(partial, folder)
                    kept = counted(writer.stored, "episode")
                    error.add_note(f"{dataset_id} is unfinished, and holds the first {kept}.")
            raise
        if not writer.stored:
            raise InputError("the agents made no move of their own, so there is no episode to keep")
        with uninterrupted():
            _put_in_place(partial, checked_folder(dataset_id, overwrite))


@contextlib.contextmanager
def _claimed(dataset_id: str, overwrite: bool) -> Iterator[tuple[Path, Path]]:
    """The dataset's folder, which nobody else may then make, and an empty one beside it."""
    folder, namespace = checked_folder(dataset_id, overwrite), parse_dataset_id(dataset_id)[0]
    with contextlib.ExitStack() as stack:
        with uninterrupted():
            if namespace and namespace not in list_local_namespaces():
                create_namespace(namespace)
            try:
                stack.enter_context(sole_writer(folder))
            except TimeoutError:
                raise InputError(f"another process is making {dataset_id}") from None
            stack.callback(_remove_partials, folder)
            _remove_partials(folder)  # that a kill has left
            (partial := partial_name(folder)).mkdir()
        yield folder, partial


def _remove_partials(folder: Path) -> None:
    with uninterrupted():
        for partial in folder.parent.glob(f".{folder.name}.*.partial"):
            shutil.rmtree(partial, ignore_errors=True)


def _put_in_place(partial: Path, folder: Path) -> None:
    """Of an old dataset only the data goes, and whatever else is in its folder stays."""
    if folder.exists():
        replace(folder / _DATA, partial / "old")
        try:
            replace(partial / _DATA, folder / _DATA)
        except OSError:
            replace(partial / "old", folder / _DATA)
            raise
    else:
        replace(partial, folder)


def load(folder: Path) -> minari.MinariDataset:
    return minari.MinariDataset(folder / _DATA)


def _env_spec(observer: Observer) -> EnvSpec | None:
    """For `recover_environment`. A game that is not registered has none."""
    game = observer.game
    options = {**game.options, "planes": observer.name, "flat": observer.flat}
    for spec in gymnasium.registry.values():
        if spec.namespace == "omega_env" and spec.kwargs == {"game": game.versioned_name}:
            return dataclasses.replace(
                spec, kwargs=spec.kwargs | options, max_episode_steps=_NO_TIME_LIMIT
            )
    return None
