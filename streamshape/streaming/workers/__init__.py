"""The processes that search frames."""
