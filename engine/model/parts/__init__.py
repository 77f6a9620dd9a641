"""The map of the machine: its parts, and what rests on what."""
