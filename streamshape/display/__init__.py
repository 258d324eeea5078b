"""Outlines for people to look at."""
