"""Plans and verdicts of stress runs."""
