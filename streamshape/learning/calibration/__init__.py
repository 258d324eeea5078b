"""Fitting the score."""
