"""Everything that the sampler can say."""
