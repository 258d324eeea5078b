"""Comparing a placed part with what was taught: its flaws, and its measurements."""
