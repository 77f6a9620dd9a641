"""Words for the model that both the findings and the screen use."""
