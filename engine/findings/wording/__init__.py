"""Sentences of evidence that several rules share."""
