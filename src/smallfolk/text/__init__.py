"""Plain text: reading it, comparing it, and keeping it inert."""

from smallfolk.text.compare import is_repeat, keywords, plain_name, stem, stop_words
from smallfolk.text.files import read_text, write_text
from smallfolk.text.inert import for_markdown
from smallfolk.text.page import html_page
from smallfolk.text.phrases import counted
from smallfolk.text.splitting import sentence_spans, sentences, words
from smallfolk.text.tables import csv_text
from smallfolk.text.values import (
    DATES,
    NUMBER,
    AmbiguousError,
    Mark,
    day_first_in,
    decimal_mark,
    parse_date,
    parse_number,
)

__all__ = [
    "DATES",
    "NUMBER",
    "AmbiguousError",
    "Mark",
    "counted",
    "csv_text",
    "day_first_in",
    "decimal_mark",
    "for_markdown",
    "html_page",
    "is_repeat",
    "keywords",
    "parse_date",
    "parse_number",
    "plain_name",
    "read_text",
    "sentence_spans",
    "sentences",
    "stem",
    "stop_words",
    "words",
    "write_text",
]
