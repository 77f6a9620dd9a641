"""Pools, their scans and their redundancy."""
