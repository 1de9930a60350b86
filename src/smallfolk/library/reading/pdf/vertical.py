"""Chinese and Japanese that run down the page. The letters stand upright, so only their places tell."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

_LETTER = "[\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\ufe10-\ufe4f\uff00-\uffef]"
_SEVERAL = re.compile(rf"(?:{_LETTER}\s{{0,2}}){{6}}")

Origin = Callable[[int], tuple[float, float]]


def downward_runs(text: str, origin: Origin, size: Callable[[int], float]) -> Iterator[range]:
    """The indexes of each stretch of a page's text whose letters stand one under another."""

    def step(first: int, second: int) -> tuple[float, float]:
        """How far aside and how far down the second is, in font sizes."""
        (x, y), (next_x, next_y), unit = origin(first), origin(second), size(first) or 1
        return abs(next_x - x) / unit, (y - next_y) / unit

    ends = (
        step(found.start(), found.start() + len(found[0].rstrip()) - 1) for found in _SEVERAL.finditer(text)
    )
    if not any(aside < 0.7 and 4 < down < 7 for aside, down in ends):
        return
    letters = [index for index, letter in enumerate(text) if not letter.isspace()]
    runs = [[letters[0]]]
    for before, index in pairwise(letters):
        aside, down = step(before, index)
        if aside < 0.7 and -0.3 < down < 1.9 and 0.7 < size(index) / (size(before) or 1) < 1.4:
            runs[-1].append(index)
        else:
            runs.append([index])
    last = None
    for run in runs:
        # One letter, such as a paragraph's last, goes the way of the column beside it.
        aside, down = (0.0, 0.0) if last is None else step(last, run[0])
        is_lone = len(run) == 1 and last is not None and aside < 3 and down < 1.9
        is_down = is_lone or step(run[0], run[-1])[1] > 0.6
        last = run[-1] if is_down else None
        if is_down and re.search(_LETTER, text[run[0] : run[-1] + 1]):
            yield range(run[0], run[-1] + 1)
