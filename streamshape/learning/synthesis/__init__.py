"""Synthetic scenes whose ground truth is known."""
