"""What a viewer tells a sampler, and how dataclasses become JSON."""
