"""The process that makes a stress run's load, apart from the one that times the probes."""
