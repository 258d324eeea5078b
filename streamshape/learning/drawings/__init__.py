"""Finding the object in a drawing."""
