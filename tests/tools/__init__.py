"""Programs for maintainers, apart from the tests."""
