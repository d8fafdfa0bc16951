"""3D perception from 2D pre-trained Vision Transformers."""

__version__ = "0.1.0"
