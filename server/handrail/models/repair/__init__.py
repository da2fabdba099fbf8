"""Gets valid calls out of small models."""
