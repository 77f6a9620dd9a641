"""Colour roles and glyph sets, as data."""
