"""Tells an agent's fault, which forfeits a game, from the machine's, which stops the arena."""

import errno
import re
import select
from collections.abc import Iterator

_EXHAUSTED = (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE)

#: How torch, CUDA, JAX and ONNX Runtime word it on each system, none of them with a MemoryError.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|not enough memory|(can't|cannot|failed to) allocate memory|bad[_ ]alloc"
    r"|STATUS_ALLOC_FAILED|paging file is too small",
    re.IGNORECASE,
)


def raise_unless_agents_fault(error: BaseException) -> None:
    """Raise what lies behind `error` if that is Ctrl-C, a spent resource or closed output."""
    for cause in _causes(error):
        if isinstance(cause, KeyboardInterrupt | MemoryError):
            raise cause
        if isinstance(cause, OSError) and cause.errno in _EXHAUSTED:
            raise cause
        if isinstance(cause, OSError) and _is_closed_output(cause):
            raise cause
        if _OUT_OF_MEMORY.search(str(cause)):
            raise MemoryError(str(cause)) from cause


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Libraries wrap errors: numba can turn a KeyboardInterrupt into a SystemError."""
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        seen.append(error)
        yield error
        error = error.__cause__ or error.__context__


def _is_closed_output(error: OSError) -> bool:
    """Any other broken pipe is the agent's own, such as one to its engine."""
    is_broken = isinstance(error, BrokenPipeError)
    if not hasattr(select, "poll"):  # Windows cannot tell whose it is, and may call it EINVAL
        return is_broken or (error.errno == errno.EINVAL and error.filename is None)
    outputs = select.poll()
    for descriptor in (1, 2):
        outputs.register(descriptor, select.POLLERR | select.POLLHUP)
    return is_broken and bool(outputs.poll(0))
