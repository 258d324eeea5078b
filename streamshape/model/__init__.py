"""The model's types and its file format."""
