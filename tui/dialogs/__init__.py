"""Questions to the user, drawn over the panes."""
