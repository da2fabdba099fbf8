"""HTTP to a model server: the connection, its stream, and its errors."""
