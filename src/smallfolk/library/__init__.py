"""The user's documents as searchable passages, and long-term memory."""

from smallfolk.library.checking.claims import check, lead, supports
from smallfolk.library.checking.figures import missing_figures
from smallfolk.library.checking.quotes import Evidence, Quote
from smallfolk.library.checking.statements import statements
from smallfolk.library.embeddings import similarities
from smallfolk.library.folders import find_documents
from smallfolk.library.helpers.scoring import contradiction, entailment, rerank
from smallfolk.library.index import Document, Library, collection_names, library_paths
from smallfolk.library.languages import language
from smallfolk.library.passages import Passage
from smallfolk.library.queries import Query
from smallfolk.library.reading import READABLE, read_document, read_passages
from smallfolk.library.reading.dates import date_in
from smallfolk.library.reading.html import plain_text
from smallfolk.library.search import Hit, rank, searched_text
from smallfolk.library.search_terms import terms
from smallfolk.library.updating import Changes, Unread
from smallfolk.library.workflow_memory import MemoryStore

__all__ = [
    "READABLE",
    "Changes",
    "Document",
    "Evidence",
    "Hit",
    "Library",
    "MemoryStore",
    "Passage",
    "Query",
    "Quote",
    "Unread",
    "check",
    "collection_names",
    "contradiction",
    "date_in",
    "entailment",
    "find_documents",
    "language",
    "lead",
    "library_paths",
    "missing_figures",
    "plain_text",
    "rank",
    "read_document",
    "read_passages",
    "rerank",
    "searched_text",
    "similarities",
    "statements",
    "supports",
    "terms",
]
