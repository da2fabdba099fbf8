"""`handrail serve`: JSON-RPC for the editor."""
