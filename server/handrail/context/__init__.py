"""Builds each request, and keeps it within the model's window."""
