"""Objects that compiled code trusts, and that therefore cannot be changed once they are made."""

import inspect
from abc import ABCMeta
from typing import Any

from omega_env._utils.errors import InputError


class _SealsWhenMade(ABCMeta):
    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        made = super().__call__(*arguments, **options)
        made._is_sealed = True
        return made

    @property
    def __signature__(cls) -> inspect.Signature:
        """The constructor's, which `__call__` would hide."""
        _, *parameters = inspect.signature(cls.__init__).parameters.values()  # type: ignore[misc]
        return inspect.Signature(parameters)


class Sealed(metaclass=_SealsWhenMade):
    """Once the constructor has returned, the public attributes that it has are read-only."""

    _is_sealed = False

    def __setattr__(self, name: str, value: object) -> None:
        self._refuse_change(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._refuse_change(name)
        super().__delattr__(name)

    def _refuse_change(self, name: str) -> None:
        if self._is_sealed and not name.startswith("_") and hasattr(self, name):
            kind = type(self).__name__
            raise InputError(f"{kind}.{name} cannot be changed; make another {kind} instead")
