"""Runs other programs, and reads what they print."""
