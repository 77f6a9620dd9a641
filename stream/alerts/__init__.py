"""Tells someone of the changes to findings. All but `source.py` work on plain alerts, with no sampler."""
