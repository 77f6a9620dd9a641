"""The process that reads the machine, acts on it, records and alerts."""
