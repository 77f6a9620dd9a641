"""The playhead over a live or recorded stream."""
