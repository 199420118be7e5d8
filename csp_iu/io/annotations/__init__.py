"""Shapes that annotation tools save, drawn as masks."""
