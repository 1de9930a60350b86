import io

import docx
import pptx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from lxml import etree
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from tests.library.documents import saved, word, zipped

TRANSITIONAL = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
STRICT = "http://purl.oclc.org/ooxml/wordprocessingml/main"
OTHERS = 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
OTHERS += 'xmlns:v="urn:schemas-microsoft-com:vml"'


def word_part(name, xml, namespace=TRANSITIONAL):
    return f'<w:{name} xmlns:w="{namespace}" {OTHERS}>{xml}</w:{name}>'


def word_xml(body, namespace=TRANSITIONAL, **others):
    parts = {"document": f"<w:body>{body}</w:body>", **others}
    return zipped({f"word/{name}.xml": word_part(name, xml, namespace) for name, xml in parts.items()})


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def control(settings, text):
    return f"<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"


TICKED = "<w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>"


@pytest.mark.parametrize("namespace", [TRANSITIONAL, STRICT])
@pytest.mark.parametrize(
    ("middle", "expected"),
    [
        (run("$800", "<w:strike/>") + run("$950", '<w:strike w:val="0"/>'), "$950"),
        (run("$800", "<w:dstrike/>") + run("$1", "<w:vanish/>") + run("$950"), "$950"),
        (f"<w:del>{run('two')}</w:del><w:ins>{run('five')}</w:ins>", "five"),
        (f"<w:moveFrom>{run('nine')}</w:moveFrom><w:moveTo>{run('ten')}</w:moveTo>", "ten"),
        (f"<w:sdt><w:sdtContent>{run('Imre')}</w:sdtContent></w:sdt>", "Imre"),
        (f'<w:fldSimple w:instr="REF a">{run("clause 3")}</w:fldSimple>', "clause 3"),
        (run("$450") + run("1", '<w:vertAlign w:val="superscript"/>'), "$450 [1]"),
        (run("$450") + run("1", '<w:position w:val="8"/>'), "$450 [1]"),
        (run("50 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "50 μg"),
        (f"<w:r><w:ruby><w:rt>{run('やま')}</w:rt><w:rubyBase>{run('山')}</w:rubyBase></w:ruby></w:r>", "山"),
        (run("10") + "".join(run(sign, '<w:vertAlign w:val="superscript"/>') for sign in "-6"), "10⁻⁶"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>' + run("5 &amp; &lt;b>"), "≥5 & <b>"),
        (f"<w:r><w:fldChar><w:ffData>{TICKED}</w:ffData></w:fldChar></w:r>{run('paid')}", "☒ paid"),
        (control("<v:checkbox><v:checked v:val='0'/></v:checkbox>", "o") + run("paid"), "☐ paid"),
        (control("<w:showingPlcHdr/>", "Click here") + run("due"), "due"),
        (f"{run('due')}<w:pPr><w:rPr><w:del/></w:rPr></w:pPr></w:p><w:p>", "due"),
        ("<m:oMath><m:f><m:num><m:t>a+1</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f></m:oMath>", "(a+1)/2"),
    ],
)
def test_word_text_comes_out_as_it_is_shown(said, namespace, middle, expected):
    body = f"<w:p>{run('It is ')}{middle}{run(' now.')}</w:p>"
    assert said("a.docx", word_xml(body, namespace)) == [f"It is {expected} now."]


def test_what_a_paragraphs_style_hides_or_strikes_out_is_left_out(said):
    document = docx.Document()
    document.styles["Quote"].font.hidden = document.styles["Caption"].font.strike = True
    document.add_paragraph("Hidden.", "Quote")
    document.add_paragraph("Struck.", "Caption").add_run("Kept.").font.strike = False
    assert said("a.docx", saved(document)) == ["Kept."]


def test_a_footer_loses_only_its_page_number_and_what_is_struck(said):
    number = f'<w:r><w:tab/></w:r>{run("Page ")}<w:fldSimple w:instr="PAGE">{run("1")}</w:fldSimple>'
    footer = f"<w:p>{run('Draft', '<w:strike/>')}{run('Call 555-0101')}{number}</w:p>"
    parts = {"document": "<w:body/>", "ftr": footer}
    files = {
        f"word/{name.replace('ftr', 'footer1')}.xml": word_part(name, xml) for name, xml in parts.items()
    }
    assert said("a.docx", zipped(files)) == ["Call 555-0101"]


def test_a_footnote_and_a_text_box_follow_their_paragraph(said):
    inside = f"<w:txbxContent><w:p>{run('Kit is here.')}</w:p></w:txbxContent>"
    box = f"<w:r><w:pict><v:shape><v:textbox>{inside}</v:textbox></v:shape></w:pict></w:r>"
    mark = '<w:r><w:footnoteReference w:id="2"/></w:r>'
    body = f"<w:p>{run('Pay in May.')}{mark}</w:p><w:p>{run('Hello.')}{box}</w:p>"
    notes = f'<w:footnote w:id="2"><w:p>{run("The fee is $35.")}</w:p></w:footnote>'
    assert said("a.docx", word_xml(body, footnotes=notes)) == [
        "Pay in May [1].",
        "[1] The fee is $35.",
        "Hello.",
        "Kit is here.",
    ]


def test_automatic_numbers_are_counted_as_word_counts_them(read):
    def item(depth, list_id=1):
        numbered = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>'
        return f"<w:p><w:pPr>{numbered}</w:pPr>{run('Pay')}</w:p>"

    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (style, text) in enumerate(
            [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
        )
    )
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    for list_id, change in (1, ""), (2, again):
        numbering += f'<w:num w:numId="{list_id}"><w:abstractNumId w:val="0"/>{change}</w:num>'
    body = item(0) + item(1) + item(2) + item(2) + f"<w:p>{run('So.')}</w:p>" + item(0) + item(1) + item(0, 2)
    (passage,) = read("a.docx", word_xml(body, numbering=numbering))
    assert passage.text == "1. Pay\n  1.1 Pay\n    (a) Pay\n    (b) Pay\n\nSo.\n2. Pay\n  2.1 Pay\n7. Pay"


def test_a_word_table_keeps_its_empty_cells_and_its_place(read):
    table = [["Item", "Deposit", "Rate"], ["Canoe", "$50", "$30"], ["Kayak", "", "$25"]]
    passage = read("a.docx", word("Hire", "Prices for May:", table=table))[-1]
    row = passage.statements()[-1]
    assert row.standalone == "Prices for May: Item: Kayak; Deposit: –; Rate: $25"
    assert (passage.title, passage.heading, passage.place_at(row.start)) == ("Hire", "Hire", "paragraph 9")


def test_merged_skipped_and_deleted_cells_of_a_word_table_keep_the_columns_in_line(read):
    def cell(text, settings=""):
        return f"<w:tc><w:tcPr>{settings}</w:tcPr><w:p>{run(text)}</w:p></w:tc>"

    rows = [
        ("<w:tblHeader/>", cell("Port") + cell("Adult") + cell("Child")),
        ("", cell("Holm", '<w:vMerge w:val="restart"/>') + cell("9") + cell("4")),
        ("", cell("", "<w:vMerge/>") + cell("8", '<w:gridSpan w:val="2"/>')),
        ("<w:del/>", cell("Aske") + cell("1") + cell("1")),
        ('<w:gridBefore w:val="1"/>', f"<w:sdt><w:sdtContent>{cell('7')}</w:sdtContent></w:sdt>{cell('3')}"),
    ]
    table = "".join(f"<w:tr><w:trPr>{settings}</w:trPr>{cells}</w:tr>" for settings, cells in rows)
    (passage,) = read("a.docx", word_xml(f"<w:tbl>{table}</w:tbl>"))
    assert passage.text == "Port | Adult | Child\nHolm | 9 | 4\nHolm | 8 | 8\n– | 7 | 3"


def test_a_bold_line_heads_what_follows_and_a_footer_is_read_once(read):
    document = docx.Document()
    document.add_heading("Bins", 1)
    for heading, thing in ("OK", "Paper"), ("Not OK", "Glass"):
        document.add_paragraph().add_run(heading).bold = True
        document.add_paragraph(thing, "List Bullet")
    document.sections[0].footer.paragraphs[0].text = "Call 555-0101."
    assert [(p.heading, p.text) for p in read("a.docx", saved(document))] == [
        ("Bins > OK", "- Paper"),
        ("Bins > Not OK", "- Glass"),
        ("", "Call 555-0101."),
    ]


def test_slides_give_their_text_notes_tables_and_charts(read):
    deck = pptx.Presentation()
    plan, hidden, figures = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 1, 5))
    plan.shapes.title.text, plan.placeholders[1].text = "Plan", "Dig\nPlant"
    plan.notes_slide.notes_text_frame.text = "Start in May."
    hidden.shapes.title.text = "Old"
    hidden.element.set("show", "0")
    table = figures.shapes.add_table(2, 2, 0, 0, 9, 9).table
    for cell, text in zip(table.iter_cells(), ["Bed", "Crop", "North", "Kale"], strict=True):
        cell.text = text
    numbers = CategoryChartData()
    numbers.categories = ["May"]
    numbers.add_series("Kilos", [12])
    figures.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 99, 9, 9, numbers)
    assert [(p.place, p.heading, p.text) for p in read("a.pptx", saved(deck))] == [
        ("slide 1", "Plan", "- Dig\n- Plant\n\nStart in May."),
        ("slide 3", "", "Bed | Crop\nNorth | Kale"),
        ("slide 3", "", "– | Kilos\nMay | 12"),
    ]


def test_lists_side_by_side_on_a_slide_stay_with_their_headings(said):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for x, y, text in (
        (0, 0, "OK"),
        (5, 0, "Not OK"),
        (0, 1, "paper\ncard"),
        (5, 1, "glass\ntins"),
        (0, 4, "No"),
    ):
        shapes.add_textbox(Cm(x), Cm(y), Cm(4), Cm(1)).text = text
    shapes[-1].element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    assert said("a.pptx", saved(deck)) == ["OK", "paper", "card", "Not OK", "glass", "tins"]


def test_a_slides_box_that_holds_an_equation_is_read(said):
    deck = pptx.Presentation()
    box = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9)
    box.text = "Take "
    box.element.find(".//{*}p").append(etree.XML("<m><f><num>a</num><den>2</den></f></m>"))
    box.element.addprevious(forms := etree.XML("<AlternateContent><Choice/></AlternateContent>"))
    forms[0].append(box.element)
    assert said("a.pptx", saved(deck)) == ["Take a/2"]


def test_opendocument_numbers_styles_equations_and_footers_are_as_shown(read):
    names = 'xmlns:o="o" xmlns:t="t" xmlns:s="s"'
    styles = f"""<o:styles {names}>
    <s:style s:name="Old"><s:text-properties s:text-line-through-style="solid"/>
    </s:style><t:outline-style><t:outline-level-style t:level="1" s:num-format="I" s:num-suffix="."/>
    </t:outline-style><s:master-page><t:p>Call us<t:tab/>Page <t:page-number/></t:p></s:master-page>
    </o:styles>"""
    content = f"""<o:content {names}><s:style s:name="P" s:parent-style-name="Old"/>
    <s:style s:name="Live"><s:text-properties s:text-line-through-style="none"/></s:style>
    <t:list-style s:name="L"><t:a t:level="1" s:num-format="1" t:start-value="4"/>
    <t:a t:level="2" s:num-format="1" t:display-levels="2"/></t:list-style>
    <o:body><t:h t:outline-level="1">Lease</t:h><t:section t:display="none"><t:p>Hidden.</t:p></t:section>
    <t:p t:style-name="P">Old<t:span t:style-name="Live">New:</t:span></t:p>
    <t:list t:style-name="L"><t:list-item><t:p>Pets</t:p><t:list><t:list-item>
    <t:p>Take <o:frame><o:object o:href="./F"/></o:frame></t:p></t:list-item></t:list></t:list-item></t:list>
    </o:body></o:content>"""
    formula = "<math><mfrac><mi>a</mi><mn>2</mn></mfrac></math>"
    parts = {"content.xml": content, "styles.xml": styles, "F/content.xml": formula}
    assert [(p.heading, p.text) for p in read("a.odt", zipped(parts | {"META-INF/manifest.xml": ""}))] == [
        ("I. Lease", "New:\n4 Pets\n  4.1 Take a/2"),
        ("", "Call us"),
    ]


def test_an_opendocument_text_keeps_headings_numbers_and_notes_but_not_what_is_struck(read):
    content = """<o:document-content xmlns:o="o" xmlns:t="t" xmlns:s="s">
    <s:style s:name="X"><s:text-properties s:text-line-through-style="solid"/></s:style>
    <t:list-style s:name="L"><t:list-level-style-number t:level="1" s:num-format="1" s:num-suffix="."/>
    </t:list-style><o:body><t:tracked-changes><t:p>Gone.</t:p></t:tracked-changes>
    <t:h t:outline-level="1">Lease</t:h>
    <t:list t:style-name="L"><t:list-item><t:p>Rent is<t:s/><t:span t:style-name="X">$800</t:span>$950<t:note>
    <t:note-citation>1</t:note-citation><t:note-body><t:p>Monthly.</t:p></t:note-body></t:note></t:p>
    </t:list-item></t:list></o:body></o:document-content>"""
    (passage,) = read("a.odt", zipped({"content.xml": content, "META-INF/manifest.xml": ""}))
    assert (passage.heading, passage.text) == ("Lease", "1. Rent is $950 [1]\n\n[1] Monthly.")


def test_a_book_is_read_in_the_order_of_its_spine(read):
    package = """<package><title>Tides</title><item id="a" href="a.xhtml"/><item id="b" href="b%20c.xhtml"/>
        <itemref idref="b"/><itemref idref="a"/></package>"""
    book = {
        "META-INF/container.xml": '<container><rootfile full-path="book/package.opf"/></container>',
        "book/package.opf": package,
        "book/a.xhtml": "<html><head><title/></head><body><h1>Ebb</h1><p>It falls.</p></body></html>",
        "book/b c.xhtml": "<h1>Flood</h1><p>It rises.</p>",
    }
    assert [(p.title, p.place, p.heading, p.text) for p in read("a.epub", zipped(book))] == [
        ("Tides", "section 1", "Flood", "It rises."),
        ("Tides", "section 2", "Ebb", "It falls."),
    ]


def test_an_opendocument_text_leaves_out_the_reading_over_a_word(said):
    content = "<a><body><p><ruby><ruby-base>山</ruby-base><ruby-text>やま</ruby-text></ruby>へ</p></body></a>"
    assert said("a.odt", zipped({"content.xml": content, "META-INF/manifest.xml": ""})) == ["山へ"]


def with_inserted(data):
    document = docx.Document()
    part = Part(PackURI("/word/part.dat"), "application/octet-stream", data, document.part.package)
    link = etree.XML(
        f'<altChunk xmlns="{TRANSITIONAL}" xmlns:r="r" r:id="{document.part.relate_to(part, "a")}"/>'
    )
    document.add_paragraph("Before.")
    document.add_paragraph("After.")._p.addprevious(link)
    return saved(document)


@pytest.mark.parametrize(
    "data",
    [
        "<p>It leaks.<p hidden>No.".encode("utf-16"),
        b"Content-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html\n\n<p>It leaks.\n--b--",
        word("Roof", "It leaks."),
        b"It leaks.",
    ],
    ids=["html", "mht", "docx", "text"],
)
def test_a_document_inserted_into_a_word_file_is_read_in_its_place(said, data):
    assert said("a.docx", with_inserted(data)) == ["Before.", "It leaks.", "After."]


def test_what_is_left_out_of_a_word_file_is_named(document):
    assert document("a.docx", with_inserted(b"{\\rtf1 a}")).problem.startswith(
        "inserted part: .rtf files cannot"
    )
    file = docx.Document()
    file.add_comment(file.add_paragraph("Rent.").runs, "Too high?")
    Image.new("L", (9, 9)).save(picture := io.BytesIO(), "png")
    file.add_picture(picture)
    file.add_picture(picture)
    assert document("a.docx", saved(file)).problem == "left out: 2 pictures, 1 comment"


def slide_of(*rows, on_cards=False):
    """Text boxes in rows and columns. A text that starts with "*" is bold."""
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for x in range(len(rows[0]) * on_cards):
        shapes.add_shape(1, Cm(6 * x), 0, Cm(5), Cm(9))
    for y, row in enumerate(rows):
        for x, text in enumerate(row):
            box = shapes.add_textbox(Cm(6 * x), Cm(2 * y), Cm(5), Cm(1))
            box.text = text.lstrip("*")
            box.text_frame.paragraphs[0].runs[0].font.bold = text.startswith("*")
    return saved(deck)


@pytest.mark.parametrize(
    ("rows", "on_cards", "expected"),
    [
        ([["98%", "£2m"], ["On time", "Raised"]], False, "98%: On time|£2m: Raised"),
        (
            [["Cats", "Dogs"], ["4", "7"], ["Hens", "Ewes"], ["9", "2"]],
            False,
            "Cats: 4|Dogs: 7|Hens: 9|Ewes: 2",
        ),
        ([["*Ana", "*Teo"], ["Chair", "Clerk"]], False, "Ana|Chair|Teo|Clerk"),
        ([["Ana", "Teo"], ["Chair", "Clerk"], ["Leeds", "York"]], True, "Ana|Chair|Leeds|Teo|Clerk|York"),
        ([["9:00", "Tea"], ["9:30", "Talk"]], False, "9:00|Tea|9:30|Talk"),
        ([["*Who", "*Job"], ["Ana", "Chair"], ["Teo", "Clerk"]], False, "Who|Job|Ana|Chair|Teo|Clerk"),
    ],
)
def test_cards_are_read_one_by_one_and_rows_as_rows(said, rows, on_cards, expected):
    assert said("a.pptx", slide_of(*rows, on_cards=on_cards)) == expected.split("|")


def test_a_missing_chart_or_part_is_named_and_the_rest_is_read(document):
    found = document(
        "a.docx", word_xml(f'<w:p>{run("See.")}<w:r><v:chart v:id="x"/></w:r></w:p><w:altChunk/>')
    )
    assert (found.passages[0].text, found.problem) == (
        "See.",
        "inserted part: it is missing; left out: 1 chart",
    )
