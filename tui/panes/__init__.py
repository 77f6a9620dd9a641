"""One module for each pane and full-screen view."""
