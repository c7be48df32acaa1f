"""Recognises the user's files: questions, and the settings table. Every pytest run imports this."""

from pathlib import Path

TABLE = "cbm-savings"


def is_question_file(name: str) -> bool:
    return name.lower().endswith((".cbm.yaml", ".cbm.yml", ".cbm.jsonl", ".cbm.csv"))


def find_pyproject(start: Path) -> Path | None:
    """The nearest `pyproject.toml` that has our table, looking up as far as the top of the repository."""
    for directory in (start, *start.parents):
        candidate = directory / "pyproject.toml"
        if candidate.is_file():
            lines = candidate.read_bytes().lower().replace(b"_", b"-").splitlines()
            if any(_opens_table(line) for line in lines if TABLE.encode() in line):
                return candidate
        if (directory / ".git").exists():
            break
    return None


def _opens_table(line: bytes) -> bool:
    # Misspelt tables count too, so that they are reported and their gates are not silently dropped.
    name = line.translate(None, b"\xef\xbb\xbf \t\"'").removeprefix(b"[").removeprefix(b"tool.")
    opens = line.lstrip(b"\xef\xbb\xbf \t").startswith((b"[tool", b"tool.", TABLE.encode()))
    return opens and name.removeprefix(b"pytest-").startswith(TABLE.encode())
