"""Commands, configuration and reports."""
