"""The environment that git, and every child that may run git, starts with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

# git exports these to its hooks. Inherited, they aim any git command at the user's index or repository.
_REDIRECTIONS = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)

# A partial clone fetches missing objects into itself on demand, unless it may use no protocol.
READ_ONLY = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
NO_USER_CONFIG = READ_ONLY | {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_ATTR_NOSYSTEM": "1",
}


@contextmanager
def no_git_redirections() -> Iterator[None]:
    """Take the redirections out of this process, so that no child inherits them, custom clients included."""
    removed = {name: os.environ.pop(name) for name in _REDIRECTIONS if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(removed)
