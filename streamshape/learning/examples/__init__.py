"""Training folders and arrays, as examples."""
