"""What each disk's latency is, and should be."""
