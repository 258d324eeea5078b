"""A mesh file, as a solid and as examples."""
