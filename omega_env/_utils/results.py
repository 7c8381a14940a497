"""What every result shares: its JSON, which is made from the attributes that it names."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

#: Of every object that `--json` prints.
JSON_VERSION = 1


class Result:
    _json_keys: ClassVar[tuple[str, ...]] = ()

    def to_dict(self) -> dict[str, Any]:
        """As plain values, which is what `--json` prints. An infinite figure is None."""
        return {key: plain(getattr(self, key)) for key in self._json_keys}


def plain(value: Any) -> Any:
    """For JSON, with figures to four decimal places."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, float):
        return round(value, 4) if math.isfinite(value) else None
    return value
