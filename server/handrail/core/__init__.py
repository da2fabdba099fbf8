"""The event log, its fold, and the loop. It knows no tool, provider or front end."""
