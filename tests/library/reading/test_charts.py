import datetime
import io
import zipfile

import docx
import pptx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from lxml import etree
from pptx.chart.data import BubbleChartData, CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE as KIND

from tests.library.documents import saved, zipped


def deck_with(kind, numbers):
    deck = pptx.Presentation()
    return deck, deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(
        kind, 0, 0, 9, 9, numbers
    ).chart


def by_category(categories, values, **options):
    numbers = CategoryChartData(**options)
    numbers.categories = categories
    numbers.add_series("Sold", values)
    return numbers


def in_word(deck):
    """A Word file with the deck's chart in a table, between two sentences."""
    package = zipfile.ZipFile(io.BytesIO(saved(deck)))
    (name,) = (name for name in package.namelist() if name.startswith("ppt/charts/chart"))
    document = docx.Document()
    part = Part(PackURI("/word/charts/a.xml"), "application/xml", package.read(name), document.part.package)
    cell = document.add_table(1, 1).cell(0, 0)
    link = etree.XML(f'<chart xmlns:r="r" r:id="{document.part.relate_to(part, "chart")}"/>')
    cell.paragraphs[0].add_run("Before.").element.append(link)
    document.add_paragraph("After.")
    return saved(document)


@pytest.fixture(params=["pptx", "docx"])
def rows(request, said):
    def of(deck):
        if request.param == "pptx":
            return said("a.pptx", saved(deck))
        before, *found, after = said("a.docx", in_word(deck))
        assert (before, after) == ("Before.", "After.")
        return [row.removeprefix("Before: ") for row in found]

    return of


def test_dates_and_money_are_in_their_formats(rows):
    deck, _ = deck_with(KIND.LINE, by_category([datetime.date(2024, 3, 5)], [1200], number_format='"£"#,##0'))
    assert rows(deck) == ["2024-03-05: Sold: £1,200"]


@pytest.mark.parametrize(
    ("kind", "expected"), [(KIND.BAR_CLUSTERED, "25.5%"), (KIND.BAR_STACKED_100, "0.255")]
)
def test_an_axis_of_percentages_applies_unless_it_shows_shares(rows, kind, expected):
    deck, chart = deck_with(kind, by_category(["Bus"], [0.255]))
    chart.value_axis.tick_labels.number_format = "0%"
    assert rows(deck) == [f"Bus: Sold: {expected}"]


def test_a_pie_gives_the_shares_that_it_shows(rows):
    deck, chart = deck_with(KIND.PIE, by_category(["Jam", "Tea"], [30, 90]))
    chart.plots[0].has_data_labels = True
    chart.plots[0].data_labels.show_percentage = True
    assert rows(deck) == ["Jam: Sold: 30; Share: 25%", "Tea: Sold: 90; Share: 75%"]


def test_a_group_of_categories_names_each_of_them(rows):
    numbers = CategoryChartData()
    for year, quarters in ("2023", ["Q3", "Q4"]), ("2024", ["Q1"]):
        group = numbers.add_category(year)
        for quarter in quarters:
            group.add_sub_category(quarter)
    numbers.add_series("Sold", [7, 8, 9])
    assert rows(deck_with(KIND.LINE, numbers)[0]) == [
        "2023 Q3: Sold: 7",
        "2023 Q4: Sold: 8",
        "2024 Q1: Sold: 9",
    ]


def test_each_series_of_a_scatter_chart_keeps_its_own_x(rows):
    numbers = XyChartData()
    numbers.add_series("Oak").add_data_point(10, 2.5)
    numbers.add_series("Ash").add_data_point(20, 4)
    deck, chart = deck_with(KIND.XY_SCATTER, numbers)
    chart.category_axis.axis_title.text_frame.text = "Age"
    chart.value_axis.axis_title.text_frame.text = "Metres"
    assert rows(deck) == ["Metres: Age: 10; Oak: 2.5", "Metres: Age: 20; Ash: 4"]


def test_a_bubble_has_its_size(rows):
    numbers = BubbleChartData()
    numbers.add_series("Oak").add_data_point(10, 2.5, 7)
    assert rows(deck_with(KIND.BUBBLE, numbers)[0]) == ["x: 10; Oak: 2.5; Oak size: 7"]


def test_an_opendocument_chart_has_its_dates_and_percentages(said):
    chart = """<a xmlns:o="o"><automatic-styles><date-style o:name="D"/><percentage-style o:name="P"/>
    <style o:name="x" o:data-style-name="D"/><style o:name="s" o:data-style-name="P"/></automatic-styles>
    <chart><title><p>Rooms</p></title><axis o:name="primary-x" o:style-name="x"/>
    <series o:style-name="s" o:values-cell-range-address="local-table.$B$2:.$B$2"/>
    <table><table-row><cell/><cell><p>Let</p></cell></table-row>
    <table-row><cell o:value="45356"/><cell o:value="0.4"/></table-row></table></chart></a>"""
    content = '<a xmlns:o="o"><body><p>See.<frame><object o:href="./C"/><image/></frame></p></body></a>'
    parts = {"content.xml": content, "C/content.xml": chart, "META-INF/manifest.xml": ""}
    assert said("a.odt", zipped(parts)) == ["See.", "Rooms: 2024-03-05: Let: 40%"]
