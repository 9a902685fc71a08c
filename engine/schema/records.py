"""The former home of `Query`."""

from engine.schema.queries import Query

__all__ = ["Query"]
