"""YAML as people write it, with errors of one line."""

import re
from typing import Any

import yaml

from omega_env.core.errors import InputError


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        # Aliases can make a short file stand for an enormous one.
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(
                problem="aliases are not supported", problem_mark=self.get_mark()
            )
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _integer(loader: _Loader, node: Any) -> int | str:
    """YAML 1.1 would read 010 as eight, and 1:30 as ninety."""
    try:
        return int(node.value.replace("_", ""))
    except ValueError:
        return str(node.value)


def _scientific(loader: _Loader, node: Any) -> float:
    """YAML 1.1 would read 3e-4 as text."""
    number = float(node.value.replace("_", ""))
    return int(number) if number.is_integer() else number


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)
_Loader.add_constructor("!scientific", _scientific)
_Loader.add_implicit_resolver(
    "!scientific", re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text.expandtabs(2), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{source} is not readable YAML") from error
