"""Each provider's token counts, in our terms."""

from ..records import Usage, total_of


def count(usage: object, *path: str) -> int | None:
    """A token count from a reply's usage, or `None` if it is absent, null or not a count."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    if type(usage) is float and usage.is_integer():
        usage = int(usage)
    return usage if type(usage) is int and usage >= 0 else None


def openai_usage(usage: object) -> Usage:
    # No request has an empty prompt, so a zero there means that the server did not count.
    prompt = count(usage, "prompt_tokens") or None
    output, total = count(usage, "completion_tokens"), count(usage, "total_tokens")
    reasoning = count(usage, "completion_tokens_details", "reasoning_tokens")
    if prompt is None:
        output = output or None
        only_a_total = output is None and count(usage, "prompt_tokens") is None
        return Usage(output_tokens=output, total_tokens=(total or None) if only_a_total else None)
    read = count(usage, "prompt_tokens_details", "cached_tokens")
    written = count(usage, "prompt_tokens_details", "cache_write_tokens")
    # Some servers count cache reads or reasoning apart. The part then exceeds its whole, or the total does.
    if read is not None and read > prompt:
        prompt += read
    if total is not None and total > prompt + (output or 0):
        output = total - prompt
    if output is not None and reasoning is not None and reasoning > output:
        output += reasoning
    if (read or 0) + (written or 0) > prompt:
        written = None
    return Usage(
        input_tokens=prompt,
        output_tokens=output,
        total_tokens=total_of([prompt, output]),
        cache_read_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=reasoning,
    )


def anthropic_usage(usage: object) -> Usage:
    """Anthropic counts cached tokens outside `input_tokens`, and thinking inside `output_tokens`."""
    read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    prompt = total_of([count(usage, "input_tokens"), read or 0, written or 0]) or None
    output = count(usage, "output_tokens")
    if prompt is None:
        return Usage(output_tokens=output or None)
    return Usage(
        input_tokens=prompt,
        output_tokens=output,
        total_tokens=total_of([prompt, output]),
        cache_read_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=count(usage, "output_tokens_details", "thinking_tokens"),
    )
