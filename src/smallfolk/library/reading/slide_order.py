"""The order in which a person reads the boxes on a slide."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_ROW_HEIGHT = 180_000  # Half a centimetre. Boxes that were placed by hand are never quite level.


class _Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    shapes: list[Any]
    """One shape, or all that lie on one card. A blank shape has none."""

    def is_over(self, lower: "_Box") -> bool:
        return 0 <= self.left + self.width / 2 - lower.left <= lower.width

    def holds(self, other: "_Box") -> bool:
        is_level = 0 <= other.top + other.height / 2 - self.top <= self.height
        return is_level and other.is_over(self) and other.width * other.height < self.width * self.height


def in_reading_order(shapes: Any) -> Iterator[list[Any]]:
    """Shapes that belong together, such as a figure and its label, come in one list.

    The layout's own boxes come first and in its order, which keeps a column with its title.
    """
    shown = [shape for shape in shapes if not shape.element.xpath("*/p:cNvPr[@hidden='1' or @hidden='true']")]
    boxes = []
    for shape in shown:
        if shape.element.find("*/{*}nvPr/{*}ph") is None:
            boxes.append(_box(shape))
        else:
            yield [shape]
    for stack in _stacks(_on_cards(boxes)):
        if any(hasattr(shape, "shapes") for shape in stack):
            for shape in stack:
                yield from in_reading_order(shape.shapes) if hasattr(shape, "shapes") else [[shape]]
        else:
            yield stack


def is_figure(text: str) -> bool:
    """Such as `1,850`, `98%` or `£1.2m`."""
    return bool(re.fullmatch(r"\W{0,2}\d[\d\W]*\w{0,3}\W?", text.strip()))


def _box(shape: Any) -> _Box:
    is_blank = shape.element.tag.endswith(("}sp", "}cxnSp", "}pic")) and shape.element.find(".//{*}t") is None
    place = (shape.left or 0, shape.top or 0, shape.width or 0, shape.height or 0)
    return _Box(*place, [] if is_blank else [shape])


def _on_cards(boxes: list[_Box]) -> list[_Box]:
    """Boxes that lie on one blank shape become one box."""
    filled = [box for box in boxes if box.shapes]
    for card in sorted((box for box in boxes if not box.shapes), key=lambda box: box.width * box.height):
        held = [box for box in filled if card.holds(box)]
        if 1 < len(held) < len(filled) and all(len(box.shapes) == 1 for box in held):
            filled = [box for box in filled if not card.holds(box)]
            filled.append(card._replace(shapes=[shape for stack in _stacks(held) for shape in stack]))
    return filled


def _stacks(boxes: list[_Box]) -> list[list[Any]]:
    """Row by row. But a list stays with the box that heads it, and so does a row of captions."""
    rows: list[list[_Box]] = []
    for box in sorted(boxes, key=lambda box: box.top):
        if rows and box.top - rows[-1][0].top <= _ROW_HEIGHT:
            rows[-1].append(box)
        else:
            rows.append([box])
    rows = [sorted(row, key=lambda box: box.left) for row in rows]
    stacks: list[list[_Box]] = []
    for index, row in enumerate(rows):
        heads, below = stacks[-len(row) :], rows[index + 1] if index + 1 < len(rows) else []
        # Where the row below is like this one, they are the rows of a table.
        are_captions = len(row) > 1 and _is_under(heads, row) and _looks(below) != _looks(row)
        for column, box in enumerate(row):
            is_list = len(box.shapes) == 1 and len(box.shapes[0].element.findall("{*}txBody/{*}p")) > 1
            above = [stack for stack in stacks if is_list and stack[-1].is_over(box)]
            if are_captions or above:
                (heads[column] if are_captions else above[-1]).append(box)
            else:
                stacks.append([box])
    return [[shape for box in stack for shape in box.shapes] for stack in stacks]


def _is_under(stacks: list[list[_Box]], row: list[_Box]) -> bool:
    """Whether each box of a row stands under one stack, and looks unlike all that is in it."""
    return len(stacks) == len(row) and all(
        len(box.shapes) == 1 and stack[-1].is_over(box) and _looks([box])[0] not in _looks(stack)
        for stack, box in zip(stacks, row, strict=True)
    )


def _looks(boxes: list[_Box]) -> list[tuple[str, str, bool]]:
    """For each box, the size and weight of its letters, and whether it holds only a figure."""
    elements = [box.shapes[0].element for box in boxes]
    return [
        (
            each.xpath("string(.//@sz)"),
            each.xpath("string(.//@b)"),
            is_figure("".join(each.xpath(".//a:t/text()"))),
        )
        for each in elements
    ]
