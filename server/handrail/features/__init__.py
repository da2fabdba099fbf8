"""Capabilities, one file or folder each. `base.py` says what one can do, and `app/features.py` lists them."""
