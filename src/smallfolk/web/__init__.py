"""The web page: a view of runs, for a browser on this device or a phone."""
