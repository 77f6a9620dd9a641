"""What sets the pace of each running scan. docs/rebuilds.md gives the rules."""
