"""Disk health, controllers, links and the USB tree."""
