"""Tables of kernel messages, one file for each area, and what reads a log by them."""
