"""The machinery behind `solvers.optimise`. Start at `search`, which gives the algorithm.

Nothing here prunes a label or raises a bound except by proof, against a cutoff that only a
labelling priced in full can lower.
"""
