"""How frames, summaries and messages become bytes."""
