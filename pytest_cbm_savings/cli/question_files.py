"""The question files that `run` and `doctor` take when none is named."""

from contextlib import suppress
from pathlib import Path

from ..errors import GitFailure
from ..names import QUESTION_SUFFIXES, is_question_file
from ..options import find_settings
from ..settings import Settings
from ..worktrees.environment import no_git_redirections
from ..worktrees.origin import files_matching, open_origin


def top_directory(settings: Settings) -> Path:
    """That of the settings file or, without one, the top of the repository."""
    if find_settings(Path(settings.home)):
        return Path(settings.home)
    with no_git_redirections():
        return open_origin(Path(settings.repo), settings.sha).root


def question_files(settings: Settings) -> list[Path]:
    """Those below the top directory, but for any that have other settings nearer to them."""
    from ..scaffold.question_file import place

    top = top_directory(settings)
    # In these three, a file counts even if git ignores it.
    found = {path for folder in (top, place(top).parent, Path.cwd()) for path in folder.glob("*")}
    # The settings need not lie in a repository.
    with suppress(GitFailure), no_git_redirections():
        found.update(files_matching(top, [f"*{suffix}" for suffix in QUESTION_SUFFIXES]))
    ours = find_settings(Path(settings.home))
    files = (path for path in found if is_question_file(path.name) and path.is_file())
    return sorted(path for path in files if find_settings(path.parent) in (ours, None))
