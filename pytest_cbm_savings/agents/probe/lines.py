"""What one line of code shows by itself, as a reader without a parser takes it."""

import re
from typing import NamedTuple

from ...source import definitions_in, suffix_of

KEYWORD = r"\b(def|class|function|func|fn|struct|interface|type|const) (\(.*\) )?"
_C_LIKE = (".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".java")
# JavaScript's functions that are assigned to a member, as in `res.send = function (body) {`.
_ASSIGNED = re.compile(r"(?:\w+\.)+(\w+) = (?:async )?(?:function\b|(?:\([^()]*\)|\w+) =>)")
# Outermost constants and variables, whatever their type: `export const f: Handler<T> = (c) => {`.
_CONSTANT = re.compile(
    r"(?:(?:export|declare|pub(?:\(\w+\))?) )*(?:const|let|var|val|static(?: mut)?) (\w+)"
    r"(?:\s*[:=]| (?:\[\d*\]|\*)*[\w.\[\]]+ =)(?!.*\b(?:require|import)\()"
)
_GROUPED_GO_TYPE = re.compile(r"\t(\w+) +(struct|interface)\b")
# These say nothing of where a block begins or ends.
_NEUTRAL = ("#", "//", "/*", "*", ")", "]", "{", ">")


class Hit(NamedTuple):
    file: str
    line: int
    text: str

    @property
    def defines(self) -> str | None:
        return name_defined(self.file, self.text)

    @property
    def code(self) -> str:
        """The line without its comment."""
        opening = (
            r"(?:^|\s)#|^\s*>>> " if self.file.endswith((".py", ".rb")) else r"(?:^|\s)//|^\s*(?:/\*|\* )"
        )
        code = re.split(opening, self.text)[0]
        # In Python, backticks can only be prose.
        return re.sub(r"`+[^`]*`+", "", code) if self.file.endswith(".py") else code


def name_defined(file: str, text: str) -> str | None:
    """The name that one line defines. In C and its kin, the rest of the signature may be on later lines."""
    names = [name for name, _ in definitions_in(text, file)]
    names += [match[1]] if (match := _ASSIGNED.match(text)) else []
    head = text.partition("(")[0]
    typed_or_outermost = len(head.split()) > 1 or not text[:1].isspace()
    if suffix_of(file) in _C_LIKE and head != text and typed_or_outermost and not text.rstrip().endswith(";"):
        bare = re.sub(r"@\w+ |<.*>", "", head)  # without Java's annotations and type parameters
        names += [name for name, _ in definitions_in(bare + "() {")]
    if suffix_of(file) not in _C_LIKE and (match := _CONSTANT.match(text)):
        names.append(match[1])
    if suffix_of(file) == ".go" and (match := _GROUPED_GO_TYPE.match(text)):
        names.append(match[1])
    return names[0] if names else None


def assigns(name: str, hits: list[Hit]) -> list[Hit]:
    """Where no line defines the name: outermost assignments, or else inner ones that declare it."""
    annotation, value = r"\s*:.+", r"(?:\[\w*\])*\s*=(?![=>])"
    outermost = rf"(?:\w+[ *]+)*{name}(?:{annotation})?{value}"
    modifiers = r"\b(?:const|final|static|readonly|val|let|var)\b"
    inner = rf"\s+(?:[^=(]*{modifiers}[^=(]*\b{name}(?:{annotation})?|{name}(?:{annotation}| [\w.]+)){value}"
    return [hit for hit in hits if re.match(outermost, hit.text)] or [
        hit for hit in hits if re.match(inner, hit.text) and not hit.text.endswith(",")
    ]


def is_function_or_type(hit: Hit) -> bool:
    return not _CONSTANT.match(hit.text) or bool(re.search(r"=>|\bfunction\b|[(<]$", hit.text))


def indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def is_neutral(text: str) -> bool:
    is_label = re.fullmatch(r"(?!else|try|finally|except)\w+:", text)
    # As in `}: Options) => {`, which ends only the parameters.
    goes_on = re.fullmatch(r"\s*\}[:>),\s].*(?:=>|=|\)).*(?:[{(]|=>)|\s*\}: \{", text)
    if re.match(r"\s+#\w+(?:[(<]| = ).*[{(<]$", text):  # a private method of JavaScript
        return False
    return not text.strip() or text.lstrip().startswith(_NEUTRAL) or bool(is_label or goes_on)


def toggles_string(text: str) -> bool:
    """A long string may hold lines at any indentation."""
    return (text.count('"""') + text.count("'''")) % 2 == 1


def without_brackets(text: str, pairs: tuple[str, ...] = ("<>", "[]")) -> str:
    """Without the type arguments, or whatever else these pairs of brackets hold."""
    inside = f"[^{re.escape(''.join(pairs))}]*"
    innermost = "|".join(
        re.escape(opening) + inside + re.escape(closing) for opening, closing in map(tuple, pairs)
    )
    text, count = text.replace("=>", "").replace("->", ""), 1
    while count:
        text, count = re.subn(innermost, "", text)
    return text
