"""Plain baselines, and timings against them."""
