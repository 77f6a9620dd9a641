"""The machine as its samples describe it. It measures, and does not judge."""
