"""Several hosts on one clock: who serves whom, and the findings across them."""
