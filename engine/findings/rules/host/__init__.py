"""Rules about memory, CPUs, power, PCIe and enclosures."""
