"""The cheap fit of a whole, unbent shape, for many guesses at once."""
