"""A device that computes on the CPU, and refuses what a GPU refuses.

Its tensors are CPU tensors whose storage bears a mark. Within `stand_in()` they report `DEVICE`,
what is computed from them is marked too, and mixing them with others, making them float64 or
taking `.numpy()` fails.
"""

import contextlib
from unittest import mock

import torch
from torch import Tensor
from torch.nn.utils import clip_grad
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps", 0)  # the kind that lacks the most
_LACKED = (torch.float64, torch.complex128)

_CROSSING = {
    Tensor.copy_,
    Tensor.data.__set__,
    torch._has_compatible_shallow_copy_type,
}
_INDEXING = {Tensor.__getitem__, Tensor.__setitem__}


def _is_there(tensor):
    return hasattr(tensor.untyped_storage(), "is_on_stand_in")


def _tensors(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def _marked(result):
    for tensor in _tensors(result):
        if tensor.dtype in _LACKED:
            raise TypeError(f"{DEVICE} has no {tensor.dtype}")
        tensor.untyped_storage().is_on_stand_in = True
    return result


def _moved(tensor, *args, copy=False, **kwargs):
    if args and isinstance(args[0], Tensor):
        args = DEVICE if _is_there(args[0]) else "cpu", args[0].dtype
    device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
    goes_there = _is_there(tensor) if device is None else device.type == DEVICE.type
    layout = kwargs.get("memory_format", torch.preserve_format)
    copy |= goes_there != _is_there(tensor)
    moved = tensor.to(dtype or tensor.dtype, copy=copy, memory_format=layout)
    return _marked(moved) if goes_there else moved


class _StandIn(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function == Tensor.to:
            return _moved(*args, **kwargs)
        if function == Tensor.cpu:
            return _moved(args[0], "cpu")
        if (device := kwargs.get("device")) is not None and function != torch._C._nn._parse_to:
            if torch.device(device).type != DEVICE.type:
                return function(*args, **kwargs)
            return _marked(function(*args, **kwargs | {"device": "cpu"}).clone())

        tensors = _tensors(args, kwargs)
        if function in _CROSSING or not any(map(_is_there, tensors)):
            return function(*args, **kwargs)
        if function == Tensor.device.__get__:
            return DEVICE
        if function == Tensor.is_cpu.__get__:
            return False
        if function in (Tensor.numpy, Tensor.__array__):
            if not kwargs.get("force"):
                raise TypeError(f"a tensor on {DEVICE} cannot become an array")
            return args[0].numpy(force=True).copy()
        # As on a GPU, single numbers and indices may come from the CPU.
        is_indexing = function in _INDEXING and _is_there(args[0])
        if not is_indexing and any(tensor.ndim and not _is_there(tensor) for tensor in tensors):
            raise RuntimeError(f"{function} was given tensors on both {DEVICE} and the CPU")
        return _marked(function(*args, **kwargs))


class _Generator(torch.Generator):
    def __new__(cls, device=None):
        return super().__new__(cls)


@contextlib.contextmanager
def stand_in():
    """Random numbers come from the CPU's generator, so results are those of the CPU."""
    states = {"get_rng_state": mock.DEFAULT, "set_rng_state": mock.DEFAULT}
    with (
        mock.patch.multiple(torch.mps, **states),
        mock.patch.object(clip_grad, "_has_foreach_support", lambda *_: False),
        mock.patch.object(clip_grad, "_device_has_foreach_support", lambda _: False),
        mock.patch.object(torch, "Generator", _Generator),
        _StandIn(),
    ):
        yield
