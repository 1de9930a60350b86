"""Checking what is said against its source, and finding what a source says to a question."""

from smallfolk.library.checking.claims import Checked, check, lead, verdict

__all__ = ["Checked", "check", "lead", "verdict"]
