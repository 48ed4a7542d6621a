"""The kinds of audio features, one in each module."""
