"""Shapes to tokens."""

from .multi_view import MultiViewTokenizer

__all__ = ["MultiViewTokenizer"]
