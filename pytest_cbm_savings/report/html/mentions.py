"""Sentences as markup: code between backticks, and a link for each mention of a question or a pair."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from markupsafe import Markup, escape

_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
# An id that is no part of a path, and perhaps its replicate.
_NAME = re.compile(r"(?<![\w./-])(\w(?:[\w.-]*\w)?)( r\d+\b)?(?![\w/])")
_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|[\d.]+")
_LIST_AT_END = re.compile(r": ([\w.-]+(?:, [\w.-]+)*)(?:,? and [\w.,-]+(?: more)?)?\.?$")


@dataclass(frozen=True)
class Mentions:
    """`anchors` has the place on the page of each run id, question id, and "QUESTION r2"."""

    anchors: Mapping[str, str] = field(default_factory=dict)

    def link(self, name: str) -> Markup:
        if anchor := self.anchors.get(name):
            return Markup('<a href="#{}">{}</a>').format(anchor, name)
        return escape(name)

    def cell(self, text: str, head: str) -> Markup:
        """Of a table, in the column of that `head`."""
        names_one = head.startswith(("pair", "question")) and not head.startswith(("pairs", "questions"))
        return self.link(text) if names_one and text in self.anchors else self.prose(text)

    def prose(self, text: str) -> Markup:
        return Markup().join(
            Markup("<code>{}</code>").format(piece) if place % 2 else self._linked(piece)
            for place, piece in enumerate(_CODE.split(text))
        )

    def _linked(self, text: str) -> Markup:
        if not self.anchors:
            return escape(text)
        pieces, done, list_start = [], 0, self._start_of_list(text)
        for found in _NAME.finditer(text):
            name = found[0] if found[0] in self.anchors else found[1]
            start, end = found.start(), found.start() + len(name)
            if name in self.anchors and (start >= list_start or _stands_out(text, start, end)):
                pieces += [escape(text[done:start]), self.link(name)]
                done = end
        return Markup().join([*pieces, escape(text[done:])])

    def _start_of_list(self, text: str) -> int:
        """Of the ids that end it after a colon, or else its length. A lone number there is a count."""
        if not (listed := _LIST_AT_END.search(text)):
            return len(text)
        names = listed[1].rstrip(".").split(", ")
        is_count = len(names) == 1 and names[0].isdigit()
        return listed.start(1) if names[0] in self.anchors and not is_count else len(text)


def _stands_out(text: str, start: int, end: int) -> bool:
    """An id such as "where" or "7" is a mention only where the sentence has a place for one."""
    if not _WORD_OR_NUMBER.fullmatch(text[start:end]):
        return True
    leads_the_line = start == 0 and text.startswith((":", " ("), end)
    return leads_the_line or text.endswith("question ", 0, start)
