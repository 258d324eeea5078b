"""Affine maps, polygons, boxes and masks."""
