"""The rules that judge health, each with the kinds of finding that it raises."""
