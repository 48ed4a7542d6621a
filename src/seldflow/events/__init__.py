"""Mono sound events: cutting them from their sources, tagging and selecting them."""
