"""One reader for each family of formats: `(path, Request) -> Geometry`.

Their errors name the cause alone; `points.read_shape` adds the file.
"""
