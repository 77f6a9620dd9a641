"""Rules about what waits for the storage."""
