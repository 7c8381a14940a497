"""YAML as people write it, with errors of one line."""

import re
from typing import Any

import yaml

from omega_env._utils.errors import InputError
from omega_training.config.values import DOTTED_THOUSANDS

_SCIENTIFIC = re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)[eE][-+]?\d+$")
#: What YAML says of a stray or a missing space.
_MISALIGNED = re.compile("mapping values are not allowed|<block|expected ':'")


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        # Aliases can make a short file stand for an enormous one.
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(
                problem="aliases are not supported", problem_mark=self.get_mark()
            )
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for written, _ in node.value:
            key = self.construct_object(written)
            if key in seen:
                problem = f"{written.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=written.start_mark)
            seen.add(key)
        return mapping


def _integer(loader: _Loader, node: Any) -> int | str:
    """YAML 1.1 would read 010 as eight, and 1:30 as ninety."""
    try:
        return int(node.value.replace("_", ""))
    except ValueError:
        return str(node.value)


def _decimal(loader: _Loader, node: Any) -> float | str:
    """What can be read two ways stays text, so that a key for whole numbers can refuse it."""
    if ":" in node.value or DOTTED_THOUSANDS.fullmatch(node.value):
        return str(node.value)
    return loader.construct_yaml_float(node)


def _scientific(loader: _Loader, node: Any) -> float:
    """YAML 1.1 would read 3e-4 as text."""
    number = float(node.value.replace("_", ""))
    return int(number) if number.is_integer() else number


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)
_Loader.add_constructor("tag:yaml.org,2002:float", _decimal)
_Loader.add_constructor("!scientific", _scientific)
_Loader.add_implicit_resolver("!scientific", _SCIENTIFIC, list("-+.0123456789"))
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("[Nn]one$"), list("Nn"))


class _Dumper(yaml.SafeDumper):
    # So that it quotes any text that the loader would take for something else, such as 3e-4.
    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text.expandtabs(2), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = " ".join(filter(None, [error.context, error.problem]))
        if _MISALIGNED.search(problem):
            problem = (
                "this line or the one before is not 'key: value' in line with its neighbours; "
                "check the indentation, and the space after each colon"
            )
        raise InputError(f"{source}{line}: {problem}") from error
    except Exception as error:  # PyYAML's constructors raise all kinds, given a tag that misfits
        raise InputError(f"{source} is not readable YAML") from error


def dump_yaml(values: Any) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False)
