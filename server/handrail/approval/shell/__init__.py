"""Parses a command line, and checks it against the allow and deny rules."""
