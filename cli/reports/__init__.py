"""What a snapshot or a recording comes to, in each format."""
