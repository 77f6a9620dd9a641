"""Turns samples into state and findings. It has no clock, no machine access and no Textual."""
