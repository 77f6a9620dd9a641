"""Stalls: telling them from honest work, and keeping each with what else happened."""
