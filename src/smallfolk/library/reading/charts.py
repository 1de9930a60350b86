"""The numbers of a chart in a slide or a text document, as tables."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from smallfolk.library.reading.archives import attribute, local_name
from smallfolk.library.reading.blocks import Grid, Row
from smallfolk.library.reading.number_formats import formatted, is_date, shown_value

Column = dict[int, str]
"""A text for each point, by its index."""


def chart_tables(chart: Any) -> Iterator[Grid]:
    """A table for each run of series that share their categories, or their x values."""
    every = chart.iterfind("{*}chart/{*}plotArea/*/{*}ser")
    for labels, run in groupby(every, key=_labels):
        series = list(run)
        columns = [column for each in series for column in _columns(each)]
        points = sorted({index for _, values in columns for index in values})
        rows = [Row([labels.get(n, ""), *(values.get(n, "") for _, values in columns)]) for n in points]
        across, upward = (_title(_axis(series[0], number)) for number in (0, 1))
        if series[0].find("{*}xVal") is not None:
            across = across or "x"
        caption = ", ".join(dict.fromkeys(filter(None, (_title(chart.find("{*}chart")), upward))))
        if rows:
            yield Grid([Row([across, *(name for name, _ in columns)]), *rows], caption, header_rows=1)


def _axis(series: Any, number: int) -> Any:
    """0 is the axis of the categories or x values, and 1 that of the values. A pie has none."""
    plot = series.getparent()
    own = [link.get("val") for link in plot.iterfind("{*}axId")][number : number + 1]
    axes = plot.getparent().iterchildren("{*}catAx", "{*}dateAx", "{*}valAx")
    return next((axis for axis in axes if axis.find("{*}axId").get("val") in own), None)


def _title(holder: Any) -> str:
    lines = (
        [] if holder is None else holder.findall("{*}title/{*}tx//{*}p") + holder.findall("{*}title//{*}pt")
    )
    return " ".join("".join(line.itertext("{*}t", "{*}v", with_tail=False)) for line in lines)


def _own_format(holder: Any) -> str:
    """The number format of an axis or of labels, unless they take it from the data."""
    found = None if holder is None else holder.find("{*}numFmt")
    code = "" if found is None or found.get("sourceLinked") in ("1", "true") else found.get("formatCode")
    return "" if code == "General" else code


def _labels(series: Any) -> Column:
    data = next(series.iterchildren("{*}cat", "{*}xVal"), None)
    if data is None:
        return {}
    levels = [_points(level, "") for level in data.iter("{*}lvl")]
    if not levels:
        return _points(data, _from_axis(_axis(series, 0)))
    labels, *groups = levels
    for group in groups:  # Such as the years under quarters. Each is given at its first point only.
        name = ""
        for index, label in labels.items():
            name = group.get(index, name)
            labels[index] = f"{name} {label}".strip()
    return labels


def _from_axis(axis: Any) -> str:
    """An axis says that its numbers are dates or percentages. It does not round the points."""
    code = _own_format(axis)
    return code if is_date(code) else "0.##%" if re.fullmatch(r"[#0,.]+ ?%", code) else ""


def _columns(series: Any) -> Iterator[tuple[str, Column]]:
    plot, name = series.getparent(), series.findtext("{*}tx//{*}v") or ""
    data = next(series.iterchildren("{*}val", "{*}yVal"), None)
    if data is None:
        return
    labels = next((found for each in (series, plot) for found in each.iterchildren("{*}dLbls")), None)
    shows_shares = labels is not None and labels.find("{*}showPercent[@val='1']") is not None
    shows_shares &= local_name(plot).lower().endswith(("piechart", "pie3dchart", "doughnutchart"))
    is_scaled_to_100 = plot.find("{*}grouping[@val='percentStacked']") is not None
    code = "" if shows_shares else _own_format(labels)
    values = _points(data, code or ("" if is_scaled_to_100 else _from_axis(_axis(series, 1))))
    yield name, values
    if shows_shares:
        sizes = {int(point.get("idx")): abs(_number(point) or 0) for point in data.iter("{*}pt")}
        total, code = sum(sizes.values()) or 1, _own_format(labels)
        shares = {n: formatted(size / total, code if "%" in code else "0%") for n, size in sizes.items()}
        if shares != values:
            yield "Share", shares
    for bubbles in series.iterchildren("{*}bubbleSize"):
        yield f"{name} size", _points(bubbles, "")


def _number(point: Any) -> float | None:
    is_numeric = local_name(point.getparent()).startswith("num")
    text = point.findtext("{*}v") or ""
    return float(text) if is_numeric and re.fullmatch(r"-?[\d.]+(?:[eE][-+]?\d+)?", text) else None


def _points(data: Any, code: str) -> Column:
    """Numbers are written in the format `code`, or else in that of the cells they came from."""
    from_1904 = data.getroottree().find("{*}date1904[@val='1']") is not None
    of_cells = data.findtext(".//{*}formatCode") or "General"
    texts = {}
    for point in data.iter("{*}pt"):
        number, own = _number(point), code or point.get("formatCode") or of_cells
        text = point.findtext("{*}v") or ""
        texts[int(point.get("idx"))] = text if number is None else _written(number, own, from_1904)
    return texts


def _written(number: float, code: str, from_1904: bool = False) -> str:
    if not is_date(code):
        return formatted(number, code)
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    return shown_value(from_excel(number, MAC_EPOCH if from_1904 else WINDOWS_EPOCH, "[h" in code), code)


def opendocument_chart(table: Any) -> Grid:
    """From the chart's own table, whose numbers are bare. The axes and series say what they are."""
    chart = table.getparent()
    styles = {
        attribute(style, "name"): style for style in chart.getroottree().iterfind("{*}automatic-styles/*")
    }
    axes = {attribute(axis, "name"): axis for axis in chart.iter("{*}axis")}
    across, upward = axes.get("primary-x"), axes.get("primary-y")

    def code(holder: Any) -> str:
        style = styles.get(attribute(styles.get(attribute(holder, "style-name")), "data-style-name"))
        kind = "" if style is None else local_name(style)
        return {"date-style": "yyyy-mm-dd", "time-style": "hh:mm", "percentage-style": "0.##%"}.get(kind, "")

    def title(holder: Any) -> str:
        return "" if holder is None else " ".join(holder.xpath("*[local-name()='title']//text()")).strip()

    def columns(element: Any, address: str) -> list[int]:
        return [ord(letter) - ord("A") for letter in re.findall(r"\$([A-Z])\$", attribute(element, address))]

    domains = chart.iterfind(".//{*}series/{*}domain")
    x_values = {n for domain in domains for n in columns(domain, "cell-range-address")}
    codes = dict.fromkeys([0, *x_values], code(across))
    for series in chart.iter("{*}series"):
        codes |= dict.fromkeys(columns(series, "values-cell-range-address"), code(series))

    def shown(cell: Any, column: int) -> str:
        if not (number := attribute(cell, "value")):
            return " ".join(line.text or "" for line in cell.iter("{*}p"))
        return "" if number == "NaN" else _written(float(number), codes.get(column) or "General")

    rows = [Row([shown(cell, n) for n, cell in enumerate(row)]) for row in table.iter("{*}table-row")]
    for n in x_values:
        rows[0].cells[n] = title(across) or "x"
    return Grid(rows, ", ".join(filter(None, (title(chart), title(upward)))), header_rows=1)
