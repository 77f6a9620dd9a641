"""What the user can do. `table.py` lists it all; the other modules do it."""
