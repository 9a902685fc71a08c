"""Making a model from labelled speech."""
