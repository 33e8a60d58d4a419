"""Read YAML that a person wrote. Every value stays text, as 1.10 must, and a repeated key is refused."""

from typing import Any

import yaml

from macgpu.errors import MacgpuError

MAX_DEPTH = 10


class _Loader(yaml.BaseLoader):
    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            problem = f"it is nested more than {MAX_DEPTH} levels deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            # Sections may be spelled in any letter case.
            if (name := key.value if self.recursive_objects.keys() - {node} else key.value.lower()) in seen:
                problem = f"the key `{key.value:.60}` is repeated, so one of its values would be lost"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def load_yaml(text: str, shown: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}," if error.problem_mark else ""
        fix = "Correct that line. YAML needs ordinary spaces, not tabs, and a space after each colon."
        raise MacgpuError(f"{shown}{line} cannot be read: {error.problem}.", fix) from None
    except yaml.YAMLError:
        raise MacgpuError(f"{shown} is not text.", "Save it as UTF-8.") from None
