"""The user's documents as searchable passages, and long-term memory."""

from smallfolk.library.index import Changes, Document, Library, Unread
from smallfolk.library.passages import Passage
from smallfolk.library.search import Hit, rank

__all__ = ["Changes", "Document", "Hit", "Library", "Passage", "Unread", "rank"]
