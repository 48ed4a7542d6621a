"""How code, settings and plug-ins enter keys."""
