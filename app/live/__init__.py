"""The operator's side of the window: live calls, and the wall of lines."""
