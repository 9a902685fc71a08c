from tests.review_support import library
from tests.words_support import tiny_folder, whisper

__all__ = ["library", "tiny_folder", "whisper"]
