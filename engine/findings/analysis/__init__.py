"""What rules work out from the model before they judge it."""
