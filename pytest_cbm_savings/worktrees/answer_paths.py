"""The files that are known by their paths alone to hold questions or results."""

from ..names import QUESTION_SUFFIXES

_DIRECTORIES = {".codebase-memory", ".cbm-savings"}


def is_answer_path(path: str) -> bool:
    return path.lower().endswith(QUESTION_SUFFIXES) or not _DIRECTORIES.isdisjoint(path.split("/"))
