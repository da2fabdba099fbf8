"""The road that every call takes: the runner, and the fixed stages."""
