"""Polygons in the formats of a GIS."""
