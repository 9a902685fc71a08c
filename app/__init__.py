"""Command line, settings, main window and the wiring between them."""
