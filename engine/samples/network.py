"""Pings, interfaces, bonds and NFS."""
