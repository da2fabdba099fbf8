"""SQLite: the sessions' events, and what the databases share."""
