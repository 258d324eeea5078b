"""From pixels to outlines. No input or output happens here."""
