"""Round trips to the targets that the user names."""
