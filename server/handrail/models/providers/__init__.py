"""Where a model is served, what it costs, and what its server accepts."""
