"""Sources, ingest, workers and the messages between them."""
