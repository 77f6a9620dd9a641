"""The plan, the sheet and the verdict of a burn-in."""
