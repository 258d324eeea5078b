"""From votes to the full pose of an object that was taught from a mesh."""
