"""The Textual app. It draws state and computes none."""
