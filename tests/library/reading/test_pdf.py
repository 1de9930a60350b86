import io
import textwrap

import pytest
from PIL import Image, ImageDraw, ImageFont
from pypdf import PdfWriter
from pypdf.annotations import FreeText, Highlight, Rectangle, Text
from pypdf.generic import ArrayObject, DecodedStreamObject, FloatObject, NameObject
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.platypus import Paragraph, Table

from smallfolk.library.reading import Unreadable, formats
from tests.library.documents import drawn, pdf, typeset

RULE = "Staff who have worked here for a full year may ask for this, and must be answered within ten days."
QUAD = [97, 709, 123, 709, 97, 697, 123, 697]
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]


def column(x, y, *lines):
    return [(x, y - 14 * n, line) for n, line in enumerate(lines)]


def picture(*lines):
    image = Image.new("RGB", (700, 60 + 50 * len(lines)), "white")
    for n, line in enumerate(lines):
        ImageDraw.Draw(image).text((30, 30 + 50 * n), line, "black", ImageFont.load_default(30))
    return image


def scan(canvas):
    canvas.drawImage(ImageReader(picture("The boiler was serviced on 4 March.")), 0, 0, 595, 842)


def test_a_pdf_keeps_its_pages_and_joins_its_lines(read):
    passages = read("a.pdf", pdf(["The ferry leaves the north pier", "at seven."], [], ["Tickets cost 4."]))
    assert [(p.place, p.text) for p in passages] == [
        ("page 1", "The ferry leaves the north pier at seven."),
        ("page 3", "Tickets cost 4."),
    ]


def test_raised_and_lowered_text_is_not_fused(said):
    text = "It is $450<super>1</super> for 12 m<super>2</super> of H<sub>2</sub>O at 10<super>-6</super> g."
    assert said("a.pdf", typeset(text, "<super>1</super> Returned later.")) == [
        "It is $450 [1] for 12 m² of H₂O at 10⁻⁶ g.",
        "[1] Returned later.",
    ]


def test_struck_out_text_is_left_out_and_underlined_text_is_not(said):
    assert said("a.pdf", typeset("Rent is <strike>$800</strike> <u>$950</u> now.")) == ["Rent is $950 now."]


def test_a_line_end_hyphen_goes_unless_the_word_has_one(said):
    lines = [
        "This part-time nurse noted that the patient is allergic to peni-",
        "cillin, and she then handed the whole case to another part-",
        "time nurse.",
    ]
    (sentence,) = said("a.pdf", drawn(column(60, 700, *lines)))
    assert "to penicillin," in sentence
    assert sentence.endswith("another part-time nurse.")


def test_a_sentence_crosses_a_page_without_its_running_head_or_number(read):
    def page(number, y, line):
        return [(60, 810, "Policy Booklet"), (60, y, line), (280, 30, f"Page {number} of 2")]

    first = page(1, 90, "Keep your receipts for anything that you replace. The excess on the policy is")
    passages = read("a.pdf", drawn(first, page(2, 760, "$250 in all. We pay the rest.")))
    assert [(p.page, each.text) for p in passages for each in p.statements()][1:] == [
        (1, "The excess on the policy is $250 in all."),
        (1, "Policy Booklet"),
        (2, "We pay the rest."),
    ]


@pytest.mark.parametrize(("numbers", "y"), [(["11", "12"], 75), (["iv", "v"], 30)])
def test_a_close_or_roman_page_number_and_a_lone_head_do_not_end_a_sentence(said, numbers, y):
    first = [(60, 90, "Keep your receipts for anything that you replace. The excess on the policy is")]
    second = [(60, 810, "Policy, continued", 9), (60, 760, "$250 in all.")]
    found = said("a.pdf", drawn([*first, (280, y, numbers[0])], [*second, (280, y, numbers[1])]))
    assert found[1:] == ["The excess on the policy is $250 in all.", "Policy, continued"]


def test_white_text_is_read_only_on_a_background(said):
    page = [lambda c: c.rect(50, 690, 200, 30, fill=1), lambda c: c.setFillGray(1)]
    assert said("a.pdf", drawn([*page, (60, 700, "Seen."), (60, 500, "Unseen.")])) == ["Seen."]


def test_words_struck_out_by_a_reviewer_are_left_out(said):
    writer = PdfWriter(clone_from=io.BytesIO(drawn([(60, 700, "Rent is $800 $950 now.")])))
    mark = Highlight(rect=(97, 697, 123, 709), quad_points=ArrayObject(map(FloatObject, QUAD)))
    writer.add_annotation(0, mark)[NameObject("/Subtype")] = NameObject("/StrikeOut")
    writer.write(data := io.BytesIO())
    assert said("a.pdf", data.getvalue()) == ["Rent is $950 now."]


def test_drawn_bullets_make_a_list(said):
    page = [(60, 700, "Never bring:"), (76, 686, "glass"), lambda c: c.circle(66, 689, 2, fill=1)]
    assert said("a.pdf", drawn(page))[-1] == "Never bring: glass"


@pytest.mark.parametrize("alignment", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_merged_cell_stands_in_each_place_that_it_covers(read, alignment):
    rows = [
        ["Port", "Adult", "Child"],
        ["Holm", "9", "4"],
        ["", "8", "3"],
        ["Aske", "5", ""],
        ["Brev", "", "1"],
    ]
    style = [
        *GRID,
        ("SPAN", (0, 1), (0, 2)),
        ("SPAN", (1, 3), (2, 3)),
        ("VALIGN", (0, 0), (-1, -1), alignment),
    ]
    (passage,) = read("a.pdf", typeset(Table(rows, 80, 24, style=style)))
    assert passage.text.split("\n")[1:] == ["Holm | 9 | 4", "Holm | 8 | 3", "Aske | 5 | 5", "Brev | – | 1"]


def test_two_lists_of_totals_side_by_side_are_kept_apart(said):
    def totals(x, *rows):
        return [item for y, name, amount in rows for item in ((x, y, name), (x + 90, y, amount))]

    left = totals(60, (300, "Net", "50.00"), (286, "Tax", "10.00"))
    right = totals(350, (300, "Total", "60.00"), (278, "Paid", "20.00"), (264, "Due", "40.00"))
    found = said("a.pdf", drawn(sorted(left + right, key=lambda item: -item[1])))
    assert found == ["Net: 50.00", "Tax: 10.00", "Total: 60.00", "Paid: 20.00", "Due: 40.00"]


def test_blocks_side_by_side_are_read_in_turn_and_do_not_head_the_table_below(read):
    order = [(60, 700 - 21 * n, line) for n, line in enumerate(["Order: 17", "Date: 3 May", "Tax no: 88"])]
    address = [
        (300, 700, "Ship to", 11, "Helvetica-Bold"),
        *column(300, 686, "Ana", "Quay 2", "Holm", "Norway"),
    ]
    table = [
        (x, y, text)
        for y, *row in [(620, "Item", "Sum"), (606, "Rope", "9")]
        for x, text in zip((60, 400), row, strict=True)
    ]
    assert [(p.heading, p.text.split()) for p in read("a.pdf", drawn(order + address + table))] == [
        ("", ["Order:", "17", "Date:", "3", "May", "Tax", "no:", "88"]),
        ("Ship to", ["Ana", "Quay", "2", "Holm", "Norway"]),
        ("", ["Item", "|", "Sum", "Rope", "|", "9"]),
    ]


def test_a_total_at_the_foot_of_each_invoice_is_no_running_text(said):
    pages = [
        [(60, 810, f"Invoice {1000 + n}"), (60, 500, "Thanks."), (60, 40, f"Total ${n}")] for n in (1, 2, 3)
    ]
    assert {"Invoice 1003", "Total $3"} < set(said("a.pdf", drawn(*pages)))


@pytest.mark.parametrize("line_by_line", [False, True])
def test_two_columns_are_read_one_after_the_other(said, line_by_line):
    left = column(
        50,
        700,
        "Most of the terns that we counted",
        "nest on the shingle bank and feed",
        "close to the harbour.",
    )
    right = column(
        310,
        700,
        "Gulls arrive later in the year and",
        "nest on the roof of the old cannery",
        "behind the town.",
    )
    order = sorted(left + right, key=lambda item: -item[1]) if line_by_line else left + right
    assert said("a.pdf", drawn(order)) == [" ".join(line for _, _, line in side) for side in (left, right)]


def test_headings_are_told_by_their_type_and_a_list_keeps_its_lead_in(read):
    parts = ["# Bins", "## OK", "Paper is.", "## Not OK", "Keep out:", "<bullet>&bull;</bullet>glass"]
    passage = read("a.pdf", typeset(*parts))[-1]
    assert (passage.heading, passage.text) == ("Bins > Not OK", "Keep out:\n- glass")


def test_a_receipt_keeps_each_amount_with_its_line(said):
    receipt = Table([["Lunch", "$72.00"], ["Service (10%)", "$7.20"]])
    assert said("a.pdf", typeset(receipt)) == ["Lunch: $72.00", "Service (10%): $7.20"]


def test_a_table_keeps_its_column_names_on_later_pages(read):
    rows = [
        ["Name", "Desk", "Phone"],
        *([f"Clerk {n}", "" if n % 2 else "North", f"555-01{n:02}"] for n in range(60)),
    ]
    passage = read("a.pdf", typeset(Table(rows)))[-1]
    assert (passage.page, passage.statements()[-1].standalone) == (
        2,
        "Name: Clerk 59; Desk: –; Phone: 555-0159",
    )


@pytest.mark.parametrize("style", [GRID, [("VALIGN", (0, 0), (-1, -1), "TOP")]])
def test_a_wrapped_cell_stays_in_its_row(said, style):
    rows = [["Kind", "Rule", "Days"], ["Study", Paragraph(RULE), "5"], ["Sick", Paragraph(RULE), "10"]]
    found = said("a.pdf", typeset(Table(rows, [80, 200, 50], style=style)))
    assert found == [f"Kind: Study; Rule: {RULE}; Days: 5", f"Kind: Sick; Rule: {RULE}; Days: 10"]


def test_a_table_of_prose_is_not_taken_for_two_columns(read):
    rows = [[Paragraph(RULE), Paragraph(RULE.replace("Staff", "Guests"))]] * 2
    (passage,) = read("a.pdf", typeset(Table(rows, [150, 150], style=GRID)))
    assert passage.table.rows == ((RULE, RULE.replace("Staff", "Guests")),) * 2


@pytest.mark.parametrize("is_joined", [False, True])
def test_a_filled_form_gives_each_value_beside_its_label(said, is_joined):
    def fields(canvas):
        form = canvas.acroForm
        form.textfield(name="f1", value="HX-20417", x=200, y=694, height=20)
        form.checkbox(name="f2", checked=True, x=60, y=597, size=12)
        form.choice(name="f3", value="n", options=[("North", "n"), ("South", "s")], x=100, y=494, height=20)
        for x, value in (60, "yes"), (160, "no"):
            form.radio(name="f4", value=value, selected=value == "no", x=x, y=397, size=12)
        form.textfield(name="f5", value="otter", fieldFlags="password", x=60, y=294)
        form.textfield(name="f6", value="unseen", annotationFlags="hidden", x=60, y=194)

    labels = [(60, 700, "Policy number: " + "_" * 30), (78, 600, "Theft"), (60, 500, "Pier:")]
    writer = PdfWriter(clone_from=io.BytesIO(drawn([*labels, (78, 400, "Yes"), (178, 400, "No"), fields])))
    writer.add_annotation(0, FreeText(text="Signed by Zoë", rect=(60, 100, 200, 120)))
    if is_joined:  # Programs that join PDFs lose the list of fields.
        del writer.root_object["/AcroForm"]
    writer.write(data := io.BytesIO())
    assert said("a.pdf", data.getvalue()) == [
        "Policy number: HX-20417",
        "☒ Theft",
        "Pier: North",
        "☐ Yes ☒ No",
        "Signed by Zoë",
    ]


def test_a_sideways_page_is_read_and_a_watermark_is_not(said):
    page = [
        lambda c: c.rotate(90),
        *column(60, -100, "First.", "Second."),
        lambda c: c.rotate(-45),
        (300, 0, "DRAFT", 60),
    ]
    assert said("a.pdf", drawn(page)) == ["First.", "Second."]


def test_a_password_is_needed_only_if_the_file_has_one(said):
    assert said("a.pdf", pdf(["Open to all."], password="")) == ["Open to all."]
    with pytest.raises(Unreadable, match="encrypted"):
        said("a.pdf", pdf(["Secret."], password="x"))


def test_scanned_pages_are_named_even_with_a_stamp(document):
    stamped = [scan, (400, 400, "RECEIVED"), *column(60, 60, *[RULE] * 3)]
    assert document("a.pdf", drawn([(60, 700, "Typed.")], stamped, [], [scan])).problem.startswith(
        "pages 2, 4 are scanned"
    )
    with pytest.raises(Unreadable, match=r"page 1 is scanned; install smallfolk\[ocr\]"):
        document("a.pdf", drawn(stamped))


def test_with_ocr_scans_and_pictures_are_read(said, monkeypatch):
    pytest.importorskip("rapidocr")
    monkeypatch.setattr(formats, "has_ocr", lambda: True)
    image = picture("The boiler was serviced on 4 March.")
    image.save(data := io.BytesIO(), "PDF")
    assert said("a.pdf", data.getvalue()) == ["The boiler was serviced on 4 March."]
    picture("Total due: $71.20").save(data := io.BytesIO(), "PNG")
    assert said("a.png", data.getvalue()) == ["Total due: $71.20"]


@pytest.mark.parametrize(
    ("first", "second", "word"),
    [
        ("The surgery would like to take on one more part-", "time nurse in the spring.", "part-time"),
        ("The surgery cannot stay open in the spring with-", "out one more nurse.", "without"),
        ("Les habitants du village ont toujours fait une par-", "tie du chemin à pied.", "partie"),
    ],
)
def test_a_word_that_is_only_seen_broken_is_spelled_rightly(said, first, second, word):
    assert word in said("a.pdf", drawn(column(60, 700, first, second)))[0].split()


NAME = (60, 700, "Ask Imre Voss today.")
OVER_NAME = (81, 697, 51, 13)


def box(colour, alpha=1):
    def paint(canvas):
        canvas.saveState()
        canvas.setFillColor(colour, alpha)
        canvas.rect(*OVER_NAME, stroke=0, fill=1)
        canvas.restoreState()

    return paint


def box_in_a_group(canvas):
    canvas.beginForm("box")
    canvas.rect(0, 0, *OVER_NAME[2:], fill=1)
    canvas.endForm()
    canvas.translate(*OVER_NAME[:2])
    canvas.doForm("box")


def unpainted(canvas):
    text = canvas.beginText(*NAME[:2])
    text.setFont("Helvetica", 11)
    text.setTextRenderMode(3)
    text.textOut(NAME[2])
    canvas.drawText(text)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ([NAME, box("black")], "Ask ███ today."),
        ([box("black"), NAME], "Ask ███ today."),
        ([NAME, box_in_a_group], "Ask ███ today."),
        ([NAME, lambda c: c.drawImage(ImageReader(Image.new("L", (2, 2))), *OVER_NAME)], "Ask ███ today."),
        ([NAME, lambda c: c.setLineWidth(13), lambda c: c.line(81, 703, 132, 703)], "Ask ███ today."),
        ([NAME, box("white"), (82, 700, "Ana Holm")], "Ask Ana Holm today."),
        ([NAME, box("yellow", alpha=0.4)], NAME[2]),
        ([NAME, lambda c: c.rect(*OVER_NAME)], NAME[2]),
    ],
    ids=["over", "behind", "group", "picture", "stroke", "written over", "highlighted", "framed"],
)
def test_words_are_left_out_only_if_something_hides_them(document, page, expected):
    found = document("a.pdf", drawn(page))
    assert [passage.text for passage in found.passages] == [expected]
    assert found.problem == (None if expected == NAME[2] else "left out: 2 hidden words")


@pytest.mark.parametrize(("colour", "alpha", "name"), [("black", 1, "███"), ("yellow", 0.4, "Imre Voss")])
@pytest.mark.parametrize("layers", [[scan, unpainted], [NAME, scan]])
def test_a_scans_own_text_is_read_unless_it_is_blacked_out(said, layers, colour, alpha, name):
    page = [*column(60, 400, *[RULE] * 3), *layers, box(colour, alpha)]
    found = said("a.pdf", drawn(page))
    assert (found[0], found[-1]) == (f"Ask {name} today.", RULE)


def test_a_reviewers_box_hides_words_and_what_is_left_out_is_named(document):
    photo = [lambda c: c.drawImage(ImageReader(picture()), 60, 100, 300, 200), (60, 700, RULE)]
    writer = PdfWriter(clone_from=io.BytesIO(drawn([NAME], photo)))
    writer.add_annotation(0, Rectangle((80, 696, 133, 711), interior_color="000000"))
    writer.add_annotation(0, Text(rect=(300, 700, 320, 720), text="Is he back?"))
    writer.add_attachment("rota.txt", b"Monday")
    writer.write(data := io.BytesIO())
    found = document("a.pdf", data.getvalue())
    assert found.passages[0].text == "Ask ███ today."
    assert found.problem == "left out: 2 hidden words, 1 attached file, 1 comment, 1 picture"


def test_text_outside_the_crop_is_left_out(said):
    page = [(320, 700, "Inside."), (60, 650, "Beside."), (320, 300, "Below.")]
    assert said("a.pdf", drawn(page, cropBox=(300, 400, 595, 842))) == ["Inside."]


@pytest.mark.parametrize("line_by_line", [False, True])
def test_justified_columns_are_kept_apart_by_a_gutter_as_narrow_as_a_space(said, line_by_line):
    texts = [f"{RULE} {RULE.replace('Staff', 'Cooks')}", f"{RULE.replace('Staff', 'Guests')} {RULE}"]

    def justified(canvas):
        lines = [
            (n, side, line)
            for side, text in enumerate(texts)
            for n, line in enumerate(textwrap.wrap(text, 36))
        ]
        for n, side, line in sorted(lines) if line_by_line else lines:
            space = (196 - canvas.stringWidth(line, "Helvetica", 12)) / line.count(" ")
            canvas.drawString(60 + 200 * side, 700 - 14 * n, line, wordSpace=space if len(line) > 28 else 0)

    assert " ".join(said("a.pdf", drawn([justified]))) == " ".join(texts)


def test_a_line_with_very_wide_spaces_is_no_row_of_a_table(said):
    lines = [
        "The van calls at the green on every other",
        "week and brings large print",
        "books that are lent free",
    ]

    def justified(canvas):
        for n, line in enumerate(lines):
            space = (220 - canvas.stringWidth(line, "Helvetica", 12)) / line.count(" ")
            canvas.drawString(60, 700 - 14 * n, line, wordSpace=space)

    assert said("a.pdf", drawn([justified])) == [" ".join(lines)]


def cells(x, y, *rows):
    return [
        (x + 60 * n, y - 16 * m, cell) for m, row in enumerate(rows) for n, cell in enumerate(row) if cell
    ]


@pytest.mark.parametrize(("angle", "x", "y"), [(90, 100, -200), (-90, -500, 300)])
def test_a_sideways_table_keeps_its_rows_after_the_upright_text(read, angle, x, y):
    rows = ("Boat", "Crew", "Berth"), ("Skiff", "2", "North"), ("Yawl", "3", "South")
    prose, last = read("a.pdf", drawn([(60, 700, RULE), lambda c: c.rotate(angle), *cells(x, y, *rows)]))
    assert (prose.text, last.table.columns, *last.table.rows) == (RULE, *rows)


def test_sideways_names_head_their_columns(said):
    names = [lambda c: c.rotate(90), (714, -127, "Crew"), (714, -187, "Berth")]
    table = cells(60, 700, ["Skiff", "2", "7"], ["Yawl", "3", "8"])
    assert said("a.pdf", drawn(table + names))[-1] == "Yawl: Crew: 3; Berth: 8"


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("names", ["Jan Feb Mar Jan Feb Mar", "Oct Nov Dec Jan Feb Mar"])
def test_a_year_names_all_its_columns_wherever_it_stands_over_them(read, place, names):
    years = [year * (n == place) for year in ("2023", "2024") for n in range(3)]
    rows = ["", *years], ["", *names.split()], ["Rope", *"123456"], ["Sail", *"654321"]
    (passage,) = read("a.pdf", drawn(cells(60, 700, *rows)))
    assert passage.table.columns[1:] == tuple(
        f"{2023 + n // 3} {name}" for n, name in enumerate(names.split())
    )


JAPANESE = ["来月の休館日は第二月曜日です。返却ポ", "ストは正面玄関の右側にあり、夜間も利", "用できます。"]


def test_a_vertical_font_is_read_from_the_right(said):
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("HeiseiMin-W3", isVertical=True))
    page = [(400 - 26 * n, 700, line, 14, "HeiseiMin-W3") for n, line in enumerate(JAPANESE)]
    assert "".join(said("a.pdf", drawn([*page, (290, 30, "1")]))) == "".join(JAPANESE)


def test_letters_set_one_under_another_are_read_downwards_without_their_ruby(said):
    columns = [*((400 - 26 * n, line, 14) for n, line in enumerate(JAPANESE)), (414, "らいげつ", 7)]
    # A machine may have no Japanese font, so Latin letters are drawn, and are said to stand for these.
    codes = {letter: 65 + n for n, letter in enumerate(sorted(set("".join(JAPANESE) + "らいげつ")))}
    page = [
        (x, 700 - size * n, chr(codes[letter]), size)
        for x, line, size in columns
        for n, letter in enumerate(line)
    ]
    pairs = " ".join(f"<{code:02X}> <{ord(letter):04X}>" for letter, code in codes.items())
    meanings = DecodedStreamObject()
    meanings.set_data(f"{len(codes)} beginbfchar {pairs} endbfchar".encode())
    writer = PdfWriter(clone_from=io.BytesIO(drawn(page)))
    writer.pages[0]["/Resources"]["/Font"]["/F1"][NameObject("/ToUnicode")] = writer._add_object(meanings)
    writer.write(data := io.BytesIO())
    assert "".join(said("a.pdf", data.getvalue())) == "".join(JAPANESE)
