"""`check` and `repair` for a series of maps."""
