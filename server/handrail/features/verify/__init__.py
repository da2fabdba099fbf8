"""What `pipeline/verify.py` runs after a write."""
