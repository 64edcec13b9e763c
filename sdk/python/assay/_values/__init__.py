"""Converts between Python values and Arrow's buffers, and refuses whatever would lose data."""
