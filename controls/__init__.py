"""The only code that acts on the machine: stress runs and LEDs."""
