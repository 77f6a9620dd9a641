"""The whole screen: its bars, and the room that each pane gets."""
