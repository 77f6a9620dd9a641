"""Rules about controllers, cables and links."""
