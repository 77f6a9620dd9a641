"""CPUs, memory and processes."""
