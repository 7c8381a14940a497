"""What a run borrows from its process: a device, threads, memory and the random generators."""

import contextlib
import logging
import random
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
import torch
from llvmlite.binding import get_host_cpu_features

from omega_env._utils.errors import InputError

_log = logging.getLogger(__name__)

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_CPU = torch.device("cpu")
_GENERATORS = threading.RLock()  # the global ones are shared, so runs in threads take turns


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA if a calculation works there, and else the CPU."""
    if name == "auto" and not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        ones = torch.ones(2, 2, device="cuda" if name == "auto" else name)
        (ones @ ones).sum().item()  # a card can be too old for the kernels in this build of torch
        return ones.device
    except (RuntimeError, AssertionError, ImportError) as error:
        if name != "auto":
            raise InputError(f"device {name!r} is not available here; use auto or cpu") from error
        reason = str(error).partition("\n")[0]
        _log.warning("this torch cannot use the GPU (%s), so training uses the CPU", reason)
        return torch.device("cpu")


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` is bfloat16 only where the processor has it, since emulating it is slow."""
    if name != "auto":
        return {"float32": torch.float32, "bfloat16": torch.bfloat16}[name]
    if device.type == "cuda":
        with torch.cuda.device(device):  # the question is about the current card
            is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_avx512 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
        is_native = has_avx512 and bool(get_host_cpu_features().get("avx512bf16"))
    return torch.bfloat16 if is_native else torch.float32


@contextlib.contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def usable_memory() -> int:
    """Bytes: the machine's, or less where a container or `ulimit -v` allows less."""
    limits = [psutil.virtual_memory().total]
    if sys.platform == "linux":
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
        for path in _CONTAINER_LIMITS:
            with contextlib.suppress(OSError, ValueError):  # it is absent, or says "max"
                limits.append(int(Path(path).read_text()))
    return int(min(limit for limit in limits if limit > 0))


@contextlib.contextmanager
def seeded(seed: int, device: torch.device = _CPU) -> Iterator[None]:
    """Seed the global generators of torch, NumPy and Python, and put them back afterwards."""
    devices = [] if device.type == "cpu" else [device]
    with _GENERATORS, torch.random.fork_rng(devices, device_type=device.type):
        python_state, numpy_state = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        for other in devices:
            state = torch.Generator(other).manual_seed(seed).get_state()
            torch.get_device_module(other).set_rng_state(state, other)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
