"""Plain text: reading it, cutting it at sentences, and keeping it inert."""
