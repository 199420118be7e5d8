"""Results on a map, as layers for a GIS: violations, changes and the user's own parcels."""
