"""Scenes that obey the rules, sought on small grids. Finding none shows nothing."""
