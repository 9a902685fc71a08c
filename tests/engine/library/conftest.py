from tests.review_support import library

__all__ = ["library"]
