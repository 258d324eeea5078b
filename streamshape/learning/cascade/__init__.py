"""Growing the cascade."""
