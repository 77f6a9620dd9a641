"""Measurements that are run by hand; they need root, loop devices and the programs they compare with."""
