"""Fitting the landmark MRF to a proposed region."""
