"""Live calls, on their way through a shared library from the servers that hear them to the desks that show them."""
