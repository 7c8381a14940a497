"""Tells an agent's fault, which forfeits a game, from the machine's, which stops the arena."""

import errno
import re
import select
from collections.abc import Iterator

_EXHAUSTED = (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE)

#: How torch, JAX and ONNX Runtime word it, none of them with a MemoryError.
_OUT_OF_MEMORY = re.compile(r"out of memory|(can't|failed to) allocate memory|bad_alloc", re.I)


def raise_unless_agents_fault(error: BaseException) -> None:
    """Raise what lies behind `error` if that is Ctrl-C, a spent resource or closed output."""
    for cause in _causes(error):
        if isinstance(cause, KeyboardInterrupt | MemoryError):
            raise cause
        if isinstance(cause, OSError) and cause.errno in _EXHAUSTED:
            raise cause
        if isinstance(cause, BrokenPipeError) and _output_may_be_closed():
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


def _output_may_be_closed() -> bool:
    """If not, the broken pipe is the agent's own, such as one to its engine."""
    if not hasattr(select, "poll"):  # Windows cannot tell
        return True
    outputs = select.poll()
    for descriptor in (1, 2):
        outputs.register(descriptor, select.POLLERR | select.POLLHUP)
    return bool(outputs.poll(0))
