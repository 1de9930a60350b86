"""What Word files, slides and sheets all draw in the same way: text boxes, charts and SmartArt."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from smallfolk.library.reading.archives import local_name, parse_xml
from smallfolk.library.reading.blocks import Block, Document, Paragraph
from smallfolk.library.reading.charts import chart_tables
from smallfolk.library.reading.equations import linear
from smallfolk.library.reading.typography import lowered, one_line, raised

_NEVER_READ = {
    "pic": "picture",
    "imagedata": "picture",
    "commentReference": "comment",
    "oleObj": "embedded file",
    "OLEObject": "embedded file",
}


def never_read(root: Any) -> Counter[str]:
    found = root.iter(*(f"{{*}}{name}" for name in _NEVER_READ))
    return Counter(_NEVER_READ[local_name(each)] for each in found)


def read_graphic(link: Any, part_for: Callable[[str], bytes]) -> Document:
    """A chart or SmartArt, whose words are in a part of its own. `part_for` gives that by the link's id."""
    kind = "chart" if local_name(link) == "chart" else "diagram"
    try:
        root = parse_xml(part_for(link.xpath("string(@*[local-name()='id' or local-name()='dm'])")))
        blocks: list[Block] = list(chart_tables(root) if kind == "chart" else _diagram(root))
    except (KeyError, SyntaxError, ValueError, OverflowError):  # The rest of the document is still read.
        blocks = []
    return Document(blocks, left_out=Counter([] if blocks else [kind]))


def _diagram(root: Any) -> list[Paragraph]:
    texts = (one_line(drawn_text(paragraph)) for paragraph in root.iter("{*}p"))
    return [Paragraph(f"- {text}", is_item=True) for text in texts if text]


def drawn_text(paragraph: Any) -> str:
    """A paragraph of DrawingML, in which slides and the text boxes of sheets are written."""
    text = ""
    for run in paragraph:
        look = run.find("{*}rPr")
        settings = {} if look is None else look.attrib
        if local_name(run) == "br":
            text += "\n"
        elif local_name(run) == "m":
            text += linear(run)
        elif settings.get("strike", "noStrike") == "noStrike":
            baseline = float(settings.get("baseline", "0").rstrip("%"))
            shift = raised if baseline > 0 else lowered if baseline < 0 else str
            text += shift(run.findtext("{*}t", ""))
    return "\n".join(map(one_line, text.split("\n"))).strip()
