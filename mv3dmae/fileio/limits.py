"""Limits that protect memory. Each is checked on a file's headers, before anything expands."""

from zipfile import ZipFile

from mv3dmae.errors import InputError

MAX_FILE_BYTES = 4 * 2**30
MAX_POINTS = 120_000_000
MAX_FACES = 20_000_000
MAX_VERTICES = 3 * MAX_FACES
MAX_INSTANCES = 1_000_000
# Geometry deflates by less than ten times, and a run of zeros by a thousand.
MAX_COMPRESSION = 100
SMALL_ARCHIVE_BYTES = 2**27


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is over the limit of {limit:,}; subsample or split it")


def check_points(count: int) -> None:
    check_count(count, MAX_POINTS, "points")


def check_mesh(vertices: int = 0, faces: int = 0, instances: int = 0) -> None:
    check_count(instances, MAX_INSTANCES, "instances")
    check_count(faces, MAX_FACES, "faces")
    check_count(vertices, MAX_VERTICES, "vertices")


def check_bytes(size: int) -> None:
    check_count(size, MAX_FILE_BYTES, "bytes")


def check_expansion(packed: int, unpacked: int) -> None:
    limit = min(max(SMALL_ARCHIVE_BYTES, MAX_COMPRESSION * packed), MAX_FILE_BYTES)
    check_count(unpacked, limit, f"bytes, unpacked from {packed:,},")


def check_archive(archive: ZipFile) -> None:
    members = archive.infolist()
    check_expansion(sum(m.compress_size for m in members), sum(m.file_size for m in members))
