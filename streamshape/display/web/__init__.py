"""The live view in a browser, and the server that the teach page shares."""
