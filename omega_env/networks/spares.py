"""Working memory that is kept between calls, and lent to one thread at a time."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Spares(Generic[T]):
    """A copy, or a pickle, starts with none."""

    def __init__(self) -> None:
        self._idle: list[T] = []

    @contextlib.contextmanager
    def borrow(self, make: Callable[[], T]) -> Iterator[T]:
        try:
            spare = self._idle.pop()
        except IndexError:
            spare = make()
        yield spare
        self._idle.append(spare)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spares, ()
