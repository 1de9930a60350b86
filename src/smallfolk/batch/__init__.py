"""One run for each row of a file, on this machine or on a cluster."""
