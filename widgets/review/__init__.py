"""The supervisor's desk: views of the library and of one call."""
