"""Pictures of shapes and predictions."""

from .pictures import draw_rows, file_stem, save_figure, save_picture, show_picture

__all__ = ["draw_rows", "file_stem", "save_figure", "save_picture", "show_picture"]
