"""What to do about a disk or a pool: in words, and as commands for the user to run."""
