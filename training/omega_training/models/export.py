"""A network as an ONNX model, for one game on one board."""

import contextlib
import logging
import warnings
from collections.abc import Iterator

import onnxscript  # noqa: F401 - torch imports it late, and would not say which extra has it
import torch
from torch import Tensor, nn

import omega_env
from omega_env.agents.network import feature_observer
from omega_env.agents.onnx import INPUTS, METADATA_KEY, OUTPUTS, describe
from omega_env.core.game import Game
from omega_training.models.board import BoardNetwork, action_columns
from omega_training.models.masking import masked_logits

__all__ = ["to_onnx"]

_OPSET = 18


class _Exported(nn.Module):
    def __init__(self, network: BoardNetwork, game: Game) -> None:
        super().__init__()
        self.network = network
        self.columns = nn.Buffer(action_columns(game))

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        prediction = self.network(observation, self.columns)
        logits = masked_logits(prediction.logits, action_mask.float())
        return logits, self.network.win_logits(prediction).softmax(dim=1)


def to_onnx(network: BoardNetwork, game: Game) -> bytes:
    """The contents of an `.onnx` file, as `docs/export.md` describes it."""
    # Two rows, because the exporter takes an axis of length 1 to be fixed.
    example = feature_observer(game).observe(game.start()[None].repeat(2, axis=0))
    batch = torch.export.Dim("batch")
    with _quietly():
        program = torch.onnx.export(
            _Exported(network, game).eval(),
            tuple(map(torch.from_numpy, example)),
            input_names=INPUTS,
            output_names=OUTPUTS,
            dynamic_shapes=({0: batch}, {0: batch}),
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with paths of the machine that it ran on.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")
    model.producer_name, model.producer_version = "omega-env", omega_env.__version__
    model.metadata_props.add(key=METADATA_KEY, value=describe(game))
    contents: bytes = model.SerializeToString()
    return contents


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own insides, and of libraries that this network does not use."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
