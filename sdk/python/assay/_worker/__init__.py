"""Describes functions and calls them, as the engine asks."""
