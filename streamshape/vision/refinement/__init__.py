"""The exact pose and rings, from the frame's own pixels."""
