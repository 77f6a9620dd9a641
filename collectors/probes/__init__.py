"""Times one small read a second on each disk."""
