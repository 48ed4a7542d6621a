"""Spatial scenes: rooms, the placing of events, and rendering."""
