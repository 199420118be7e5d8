"""Which violations deserve a look: how severe each is, and whether it was accepted before."""
