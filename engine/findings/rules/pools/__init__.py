"""Rules about pools, arrays and file systems."""
