"""Who is using the storage."""
