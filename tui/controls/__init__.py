"""Keys, the mouse, and where they lead."""
