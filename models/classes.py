"""What the scorers tell apart, in the order of their columns."""

CLASSES = ("female", "male", "child")
FEMALE, MALE, CHILD = range(len(CLASSES))
NOT_SPEECH = len(CLASSES)
"""The network's extra column."""
