"""Measures a model on labelled calls, and repeats the papers' experiments."""
