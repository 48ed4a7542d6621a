"""A generated dataset and stand-in networks. Only configs name this package; no code imports it."""
