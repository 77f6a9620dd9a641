"""The sampler process, the stream format, recordings and feeds."""
