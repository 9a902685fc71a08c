"""Calls as they happen: their analysis, what operators say of them, and their saving. `CallService` is the way in."""
