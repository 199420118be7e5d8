"""Work on many inputs: pairing them, sharing them among workers, and resuming.

A job runs any task on one input. Nothing here knows a command.
"""
