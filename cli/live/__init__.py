"""Starts or finds samplers for the length of a command, and waits for them."""
