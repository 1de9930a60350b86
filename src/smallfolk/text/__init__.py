"""Plain text: reading it, comparing it, and keeping it inert."""

from smallfolk.text.compare import is_repeat, keywords, plain_name, stem, stop_words
from smallfolk.text.fields import read_fields
from smallfolk.text.files import read_text, write_text
from smallfolk.text.inert import for_markdown
from smallfolk.text.markdown import markdown_html, markdown_table
from smallfolk.text.page import html_page
from smallfolk.text.phrases import counted
from smallfolk.text.splitting import sentence_spans, sentences, words
from smallfolk.text.tables import csv_text
from smallfolk.text.values import AmbiguousError, Spelling, parse_date, parse_number

__all__ = [
    "AmbiguousError",
    "Spelling",
    "counted",
    "csv_text",
    "for_markdown",
    "html_page",
    "is_repeat",
    "keywords",
    "markdown_html",
    "markdown_table",
    "parse_date",
    "parse_number",
    "plain_name",
    "read_fields",
    "read_text",
    "sentence_spans",
    "sentences",
    "stem",
    "stop_words",
    "words",
    "write_text",
]
