"""The process that reads sources, hands out frames and publishes results."""
