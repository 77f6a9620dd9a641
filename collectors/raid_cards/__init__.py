"""Hardware RAID cards, which hide their drives from the system."""
