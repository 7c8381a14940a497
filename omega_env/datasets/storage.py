"""Writes episodes where Minari keeps its datasets. Nothing else here imports Minari."""

import contextlib
import dataclasses
import logging
import os
import re
import shutil
import uuid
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

from omega_env.batching.planes import Observer
from omega_env.datasets.episodes import Episode
from omega_env.errors import InputError
from omega_env.plurals import counted

#: Of the episodes' layout: their infos and what they mean.
LAYOUT_VERSION = 1

_ID = re.compile(r"([\w-]{2,100}/){0,8}[\w-]{1,100}-v\d{1,9}")
_EPISODES_AT_ONCE = 64

_log = logging.getLogger(__name__)


def checked_folder(dataset_id: str, overwrite: bool) -> Path:
    if not isinstance(dataset_id, str) or not _ID.fullmatch(dataset_id):
        raise InputError(
            f"{dataset_id!r} is no Minari id; use a name and a version, as in expert-v0 or "
            "omega/expert-v0. MINARI_DATASETS_PATH sets the folder"
        )
    folder = Path(get_dataset_path(dataset_id)).absolute()
    if os.path.lexists(folder) and not (folder / "data" / "metadata.json").is_file():
        raise InputError(f"{folder} exists and is no dataset; choose another id")
    if folder.exists() and not overwrite:
        raise InputError(
            f"the dataset {dataset_id} already exists in {folder}; raise its version, "
            "or pass --overwrite (in Python, overwrite=True)"
        )
    return folder


class Writer:
    def __init__(self, storage: MinariStorage) -> None:
        self._storage = storage
        self._waiting: list[EpisodeBuffer] = []

    def add(self, episode: Episode) -> None:
        self._waiting.append(EpisodeBuffer(**episode))
        if len(self._waiting) == _EPISODES_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        self._storage.update_episodes(self._waiting)
        self._waiting = []


@contextlib.contextmanager
def writing(
    dataset_id: str, folder: Path, observer: Observer, description: str, origin: dict[str, Any]
) -> Iterator[Writer]:
    """The dataset grows in a hidden folder, and replaces an old one only once it is whole."""
    namespace = parse_dataset_id(dataset_id)[0]
    if namespace and namespace not in list_local_namespaces():
        create_namespace(namespace)
    partial = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}.partial")
    partial.mkdir(parents=True)
    try:
        actions = gymnasium.spaces.Discrete(observer.game.actions)
        storage = MinariStorage.new(
            partial / "data", observer.make_space(), actions, _env_spec(observer)
        )
        ours = {"layout": LAYOUT_VERSION, **origin}
        names = {"dataset_id": dataset_id, "minari_version": minari.__version__}
        storage.update_metadata(
            {**names, "description": description, "requirements": ["omega-env"]}
        )
        try:
            yield (writer := Writer(storage))
            writer.flush()
        except BaseException:
            if storage.total_episodes and not folder.exists():
                storage.update_metadata({"omega_env": {**ours, "finished": False}})
                kept = counted(storage.total_episodes, "episode")
                partial.rename(folder)
                _log.warning("%s is unfinished, and holds the first %s", dataset_id, kept)
            raise
        if not storage.total_episodes:
            raise InputError("the agents made no move of their own, so there is no episode to keep")
        storage.update_metadata({"omega_env": {**ours, "finished": True}})
        if folder.exists():
            shutil.rmtree(folder)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def load(folder: Path) -> minari.MinariDataset:
    return minari.MinariDataset(folder / "data")


def _env_spec(observer: Observer) -> EnvSpec | None:
    """For `recover_environment`. A game that is not registered has none."""
    game = observer.game
    options = {**game.options, "planes": observer.name, "flat": observer.flat}
    for spec in gymnasium.registry.values():
        if spec.namespace == "omega_env" and spec.kwargs == {"game": game.versioned_name}:
            return dataclasses.replace(spec, kwargs=spec.kwargs | options)
    return None
