"""The terminal as a view of a run."""
