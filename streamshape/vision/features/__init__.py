"""What is computed from a frame's pixels before any model looks at it."""
