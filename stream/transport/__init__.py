"""Connections to a sampler, on this machine or over ssh."""
