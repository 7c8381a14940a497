"""A network as an ONNX model, for one game on one board."""

import contextlib
import io
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import onnxscript  # noqa: F401 - torch imports it late, and would not say which extra has it
import torch
from torch import Tensor, nn

import omega_env
from omega_env._utils.arrays import Mask, Planes
from omega_env._utils.errors import InputError
from omega_env.agents.onnx import INPUTS, METADATA_KEY, OUTPUTS, describe, start_session
from omega_env.batching.planes import observer_for
from omega_env.core.game import Game
from omega_training.models.model import Model, masked_logits

__all__ = ["to_onnx"]

_OPSET = 18


class _Exported(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self._model = model.network, model

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self._model(observation)
        return masked_logits(outputs.logits, action_mask.float()), outputs.wins.softmax(dim=1)


def to_onnx(network: Model, game: Game | str) -> bytes:
    """The contents of an `.onnx` file that plays `game` with a model, such as `run.model`."""
    if not isinstance(network, Model):
        raise InputError(
            f"a bare {type(network).__name__} does not say how it is built; "
            "pass the model that holds it, such as checkpoint.model or run.model"
        )
    model = network.for_game(game).copy().place(torch.device("cpu"), torch.float32)
    try:
        proto = _traced(model)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(
            f"torch cannot export the network {model.blueprint.name!r} ({cause}); "
            "its forward must pass torch.export, for any batch size"
        ) from error
    _clear_notes(proto)
    proto.producer_name, proto.producer_version = "omega-env", omega_env.__version__
    proto.metadata_props.add(key=METADATA_KEY, value=describe(model.game, model.planes))
    contents: bytes = proto.SerializeToString()
    _check_plays(contents, model)
    return contents


def _clear_notes(message: Any) -> None:
    """The exporter leaves stack traces at every depth, with paths of the machine that it ran on."""
    for field, value in message.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            message.ClearField(field.name)
        elif field.message_type:
            for part in value if isinstance(value, Sequence) else [value]:
                _clear_notes(part)


def _check_plays(contents: bytes, model: Model) -> None:
    """torch exports some layers and types that onnxruntime lacks, and may fix the batch's size."""
    try:
        session = start_session(contents)
        for rows in (1, 3):
            session.run(None, dict(zip(INPUTS, _example(model, rows), strict=True)))
    except Exception as error:  # onnxruntime's errors have no narrower base
        cause = str(error).strip().partition("\n")[0]
        name = model.blueprint.name
        raise InputError(f"onnxruntime cannot play the network {name!r}: {cause}") from error


def _example(model: Model, rows: int) -> tuple[Planes, Mask]:
    game = model.game
    return observer_for(game, model.planes).observe(game.start()[None].repeat(rows, axis=0))


def _traced(model: Model) -> Any:
    example = _example(model, rows=2)  # the exporter takes an axis of length 1 to be fixed
    batch, logger = torch.export.Dim("batch"), logging.getLogger("torch.onnx")
    # The exporter warns of its own insides, and of libraries that this network does not use.
    with contextlib.ExitStack() as quiet:
        quiet.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        quiet.enter_context(warnings.catch_warnings(action="ignore"))
        quiet.enter_context(contextlib.redirect_stderr(io.StringIO()))
        program = torch.onnx.export(
            _Exported(model).eval(),
            tuple(map(torch.from_numpy, example)),
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_shapes=({0: batch}, {0: batch}),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    return program.model_proto
