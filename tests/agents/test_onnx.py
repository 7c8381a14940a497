"""An ONNX file that cannot play is refused for its true cause."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from omega_env import InputError, make_agent

SAMPLE = Path(__file__).parents[1] / "training" / "samples" / "format-1.onnx"


def test_a_sound_file_that_the_runtime_cannot_run_is_not_called_damaged(tmp_path):
    model = onnx.load(SAMPLE)
    for weights in model.graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT:
            halved = onnx.numpy_helper.to_array(weights).clip(-1e4, 1e4).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(halved, weights.name))
    onnx.save(model, tmp_path / "half.onnx")
    with pytest.raises(InputError, match=r"onnxruntime cannot run .*half\.onnx.*float16"):
        make_agent(tmp_path / "half.onnx")


@pytest.mark.parametrize("length", [0, 500])
def test_a_file_that_is_cut_short_is_called_damaged(length, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(SAMPLE.read_bytes()[:length])
    with pytest.raises(InputError, match="is damaged"):
        make_agent(tmp_path / "cut.onnx")
