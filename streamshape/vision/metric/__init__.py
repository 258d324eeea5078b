"""From pixels to millimetres and metres."""
