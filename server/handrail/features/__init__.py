"""Capabilities, one file or folder each. `app/features.py` lists them."""
