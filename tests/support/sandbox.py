"""Fixtures that give a test an empty sandbox account."""
