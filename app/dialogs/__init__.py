"""The dialogs. None is modal, so a call is never out of reach."""
