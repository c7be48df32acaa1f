"""Which code questions are about: the project's own, without its tests, examples and other people's code."""

import re

from ..source import Source
from .languages import language_of
from .syntax import Definition

_TEST_WORD = r"(?:unit)?test(?:s|ing|data|utils?|helpers?|suite|cases?|fixtures)?|e2e|mocks?"
_TEST_PATH = re.compile(
    # A word of any folder's or file's name, as in runtime-tests/, a_test.go, test_a.c and __mocks__/.
    rf"(?i:(?:^|[/._-])(?:{_TEST_WORD})[/._-])"
    r"|(?:^|/)(?:fixtures|cypress|\w+Tests?)/|^specs?/|(?:^|/)conftest\.py$|[._](?:spec|cy|bench)\.\w+$"
    r"|(?:^|/)(?:Test[A-Z]\w*|\w+(?:Tests?|TestCase|[a-z]IT))\.\w+$"
)
_TEST_NAME = re.compile(r"_*[tT]ests?[A-Z_]")
_OTHER_PATH = re.compile(
    r"^(?:docs?|example|sample|bench|dist|build|scripts|website)/"
    r"|(?:^|/)(?:\.[^/]+|examples|samples|benchmarks|benches"
    r"|_?vendor(?:ed)?|third_?party|node_modules|migrations)/"
    r"|\.(?:config|min|pb|d)\.\w+$|_pb2\.py$"
)


def is_aside(path: str) -> bool:
    """Whether the file is a test, an example, a script, generated or vendored."""
    return bool(_TEST_PATH.search(path) or _OTHER_PATH.search(path))


def is_own(definition: Definition) -> bool:
    """Whether it is the project's own code, and so may be named in a question."""
    is_named_as_test = any(_TEST_NAME.match(name) for name in (definition.name, definition.owner))
    return not (is_aside(definition.path) or definition.marked_as_test or is_named_as_test)


def subject_files(source: Source) -> list[str]:
    return [path for path in source.files if language_of(path) and not is_aside(path)]
