"""Models: the protocol, the catalogue, their files, and servers that run them elsewhere."""
