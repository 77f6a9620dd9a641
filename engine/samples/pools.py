"""Pools, vdevs and scans."""
