"""YAML as people write it in team and agent files."""

import re
from typing import Any

import yaml

_AFTER_PROSE_KEY = re.compile(r"""(?:instructions|description|brief|name)["']? *:\s+\Z""", re.IGNORECASE)
_LOOK_BACK = 200


def load_yaml(text: str) -> Any:
    # YAML takes neither tabs nor no-break spaces for spaces, and people mean them so.
    return yaml.load(text.expandtabs(2).replace("\xa0", " "), _Loader)


class _Loader(yaml.BaseLoader):
    """Every value is text, so that a member may be named `No`, and no key is lost to a later one.

    In a field of prose, `#` is text, as in "the #1 critic". There a comment is `# ` after two spaces
    or after a full stop.
    """

    _in_prose = False

    def scan_plain(self) -> Any:
        self._in_prose = bool(_AFTER_PROSE_KEY.search(self._before(self.pointer)))
        try:
            return super().scan_plain()
        finally:
            self._in_prose = False

    def peek(self, index: int = 0) -> Any:
        """The scanner decides by this, and copies text with another method."""
        character = super().peek(index)
        return "x" if character == "#" and self._is_text(self.pointer + index) else character

    def _is_text(self, at: int) -> bool:
        line = self._before(at).rpartition("\n")[2]
        within_prose = self._in_prose and bool(line.strip())
        if self.buffer[at + 1].isspace():
            return within_prose and not line.endswith(("  ", ". "))
        return within_prose or bool(_AFTER_PROSE_KEY.search(line))

    def _before(self, at: int) -> str:
        return str(self.buffer[max(0, at - _LOOK_BACK) : at])

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value in keys:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            keys.add(key.value if isinstance(key.value, str) else None)
        return super().construct_mapping(node, deep)
