"""Guards: pure functions from a `Situation` to nothing, a `Nudge` or a `Stop`."""
