"""The DCASE metrics."""
