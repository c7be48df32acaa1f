"""An MCP tool's result as the text that a model is shown: all that is textual in it, and nothing twice."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

from mcp import types

from ...source import says

_TEXTUAL_TYPE = re.compile(r"text/|application/(?:.*\+)?(?:json|xml|x-ndjson|(?:x-)?yaml|javascript)\b")


def text_of(result: types.CallToolResult) -> str:
    plain = {block.text for block in result.content if isinstance(block, types.TextContent)}
    texts = [text for block in result.content if (text := _block_text(block, plain))]
    structured = result.structured_content
    if structured is None or (texts and _repeats(structured, texts)):
        return "\n".join(texts)
    held = {value for value in _values(structured) if isinstance(value, str)}
    return "\n".join([*(text for text in texts if text not in held), _as_json(structured)])


def _block_text(block: types.ContentBlock, plain: set[str]) -> str:
    """`plain` holds the result's text blocks, which a resource may repeat."""
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return " ".join(filter(None, [f"[{block.uri}]", block.title or block.name, block.description]))
    if not isinstance(block, types.EmbeddedResource):
        return f"[{block.mime_type}, not shown]"
    resource = block.resource
    text = resource.text if isinstance(resource, types.TextResourceContents) else _decoded(resource)
    if text is None:
        return f"[{resource.uri}: not text, not shown]"
    return f"[{resource.uri}]" if text in plain else f"[{resource.uri}]\n{text}"


def _decoded(resource: types.BlobResourceContents) -> str | None:
    if not _TEXTUAL_TYPE.match(resource.mime_type or ""):
        return None
    try:
        return base64.b64decode(resource.blob).decode(errors="replace")
    except ValueError:
        return None


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Whether the texts already say it, as JSON or in words."""
    parsed = [_parsed(text) for text in texts]
    if not structured or structured in parsed:
        return True
    # Servers put a text, a number or a list under one key, such as `result` or `error`.
    if isinstance(structured, dict) and len(structured) == 1:
        ((key, wrapped),) = structured.items()
        if key in ("result", "error") and wrapped in [*texts, *parsed, texts, parsed]:
            return True
    values, whole = list(_values(structured)), "\n".join(texts)
    words = {value if isinstance(value, str) else _as_json(value) for value in values}
    # Numbers alone could stand in a summary by chance.
    has_text = any(isinstance(value, str) and value.strip() for value in values)
    return has_text and all(says(whole, word.strip()) for word in words if word.strip())


def _values(structured: Any) -> Iterator[Any]:
    """Its texts, numbers and truth values, and those keys that are data, such as paths."""
    pending = [structured]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += [*value.values(), *(key for key in value if not key.isidentifier())]
        elif isinstance(value, list):
            pending += value
        elif value is not None:
            yield value


def _parsed(text: str) -> Any:
    try:
        # An embedded resource's text follows its address.
        return json.loads(re.sub(r"\A\[\w+:\S*\]\n", "", text))
    except (ValueError, RecursionError):
        return text


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
