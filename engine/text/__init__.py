"""The state in words, for the screen, reports and metrics."""
