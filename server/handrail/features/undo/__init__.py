"""Copies of files from before and after each call, and putting them back."""
