"""Burn-in: each disk goes through its tests on a thread of its own, in a process that nothing waits for."""
