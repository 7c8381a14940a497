"""Networks from `omega export`, run by onnxruntime with no torch."""

import json
import os
from pathlib import Path
from typing import Any

# Unless told not to before it is imported, onnxruntime reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

from omega_env._utils.arrays import Floats, Mask, Planes
from omega_env._utils.errors import InputError, refuse_newer
from omega_env._utils.text import in_one_line
from omega_env.batching.planes import FEATURES, observer_for
from omega_env.core.game import Game
from omega_env.games import make_game, self_contained

FORMAT_VERSION = 2
METADATA_KEY = "omega-env"
INPUTS = ("observation", "action_mask")
OUTPUTS = ("logits", "shares")

_FATAL_ONLY = 4  # onnxruntime would print each error as well as raise it


def describe(game: Game, planes: str) -> str:
    """The metadata of a network that is exported for this game."""
    description = {
        "format": FORMAT_VERSION,
        "game": game.name,
        "game_version": game.version,
        "options": game.options,
        "planes_name": planes,
        "planes": [plane.name for plane in observer_for(game, planes).planes],
        "actions": game.action_names,
    }
    return json.dumps(description)


class OnnxPredictor:
    """Plays the game and the board that the file was exported for."""

    def __init__(self, path: str | os.PathLike[str], model: bytes | None = None) -> None:
        self._name = name = os.fspath(path)
        try:
            self._model = Path(path).read_bytes() if model is None else model
            self._session = start_session(self._model)
            self._game, self.planes = self._described()
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from error
        except InputError as error:
            raise InputError(f"cannot use {name}: {error}") from error
        except Exception as error:  # onnxruntime's errors have no narrower base
            is_unreadable = isinstance(error, ValueError | LookupError | TypeError)  # our metadata
            if is_unreadable or "protobuf" in str(error).lower():
                raise InputError(f"{name} is damaged, or is not an ONNX file") from error
            raise InputError(f"onnxruntime cannot run {name}: {in_one_line(error)}") from error
        self.home_game: Game | None = self._game

    def _described(self) -> tuple[Game, str]:
        """Its game and planes. One that belies them is found now, and not in a match."""
        text = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if text is None:
            raise InputError("it was not written by omega export")
        description = json.loads(text)
        refuse_newer("it has format", description["format"], FORMAT_VERSION)
        options = self_contained(description["options"])
        game = make_game(description["game"], version=description["game_version"], **options)
        name = description.get("planes_name", FEATURES)
        planes, masks = observer_for(game, name).observe(game.start()[None].repeat(2, axis=0))
        takes = tuple(self._session.get_inputs()[0].shape[1:])
        outputs = self.predict(game, planes, masks) if takes == planes.shape[1:] else ()
        if [output.shape for output in outputs] != [(2, game.actions), (2, game.players)]:
            raise InputError(f"it is damaged: it does not fit {game!r}, which its metadata names")
        return game, name

    def check(self, game: Game) -> None:
        if _layout(game) != _layout(self._game):
            raise InputError(
                f"{self._name} was exported for {self._game!r}, not {game!r}; "
                "omega export takes the game's flags, such as --size"
            )

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        inputs = dict(zip(INPUTS, (planes, masks), strict=True))
        logits, win_probabilities = self._session.run(OUTPUTS, inputs)
        return logits, win_probabilities

    def __reduce__(self) -> tuple[Any, ...]:
        """With the file's contents, since a worker on another machine cannot read the path."""
        return OnnxPredictor, (self._name, self._model)


def _layout(game: Game) -> tuple[Any, ...]:
    """What the network's inputs and outputs depend on. A turn limit is not among it."""
    return game.versioned_name, game.players, game.action_names


def start_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    # Arenas and vector envs spread over processes, where a pool of threads in each would fight.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
