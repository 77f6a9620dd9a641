"""Stress runs."""
