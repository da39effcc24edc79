"""Recipes for what is timed on, and for the right answers."""
