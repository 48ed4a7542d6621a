"""From a config to the files that are missing. Imports nothing heavy: every run pays for it."""
