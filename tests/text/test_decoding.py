import pytest

from smallfolk.text.files import decode

WESTERN = ["It costs £10.", "The fee is €25.", "Bake at 180°C.", "Zoë’s – signed."]
OTHERS = [
    ("Opłata wynosi 50 zł miesięcznie.", "cp1250"),
    ("Schůze se koná ve středu.", "cp1250"),
    ("Příliš žluťoučký kůň úpěl ďábelské ódy.", "cp1250"),
    ("Spotkanie odbędzie się w środę o piątej.", "iso8859-2"),
    ("Встреча состоится в среду.", "cp1251"),
    ("Встреча состоится в среду.", "koi8-r"),
    ("Зустріч відбудеться в середу.", "koi8-u"),
    ("La réunion a été déplacée à mercredi.", "mac-roman"),
    ("name\nŻółw\n", "cp1250"),
    ("Toplantı çarşamba günü yapılacak.", "cp1254"),
    ("会議は水曜日に行われます。", "cp932"),
    ("会议将于星期三举行。", "gb18030"),
]


@pytest.mark.parametrize(("text", "encoding"), [*((text, "cp1252") for text in WESTERN), *OTHERS])
def test_a_short_text_in_an_old_encoding_is_read_rightly(text, encoding):
    assert decode(text.encode(encoding)).text == text


def test_only_a_close_guess_is_said_to_be_one():
    assert "encoding was guessed" in decode("Tea,£3".encode("cp1252")).doubt
    assert "encoding was guessed" in decode("Café – 50 µg.\n".encode() * 50 + b"\xa310.").doubt
    assert not decode("Встреча состоится в среду.".encode("cp1251")).doubt
    assert not decode("Tea,£3".encode()).doubt


@pytest.mark.parametrize("charset", ["iso-8859-1", "no-such-charset", "base64", None])
def test_a_named_charset_is_used_if_it_is_one(charset):
    assert decode("It costs €5, señor.".encode("cp1252"), charset).text == "It costs €5, señor."
