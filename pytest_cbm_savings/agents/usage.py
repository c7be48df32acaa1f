"""Each provider's token counts, in our terms."""

from ..records import Usage, total_of

# Far above any model's context, and below the values that an overflowed counter takes.
_MOST_IN_A_REQUEST = 100_000_000
# Where servers and gateways put each count. `input_tokens` and its kin are the Responses API's.
_PROMPT = ("prompt_tokens", "input_tokens")
_ONLY_OPENAI = {"prompt_tokens", "input_tokens_details"}
_OUTPUT = ("completion_tokens", "output_tokens")
_REASONING = (
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",
    "reasoning_tokens",
)
_CACHE_READ = (
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    "prompt_cache_hit_tokens",
    "cache_read_input_tokens",
    "cached_tokens",
    "num_cached_tokens",
)
_CACHE_WRITE_AS_ANTHROPIC = (
    "cache_creation_input_tokens",
    "prompt_tokens_details.cache_creation_input_tokens",
    "prompt_tokens_details.cache_creation_tokens",
)
_CACHE_WRITE = (
    "prompt_tokens_details.cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
    *_CACHE_WRITE_AS_ANTHROPIC,
)


def count(usage: object, *path: str) -> int | None:
    """A token count from a reply's usage, or `None` if it is absent, null or not a count."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    if type(usage) is float and usage.is_integer():
        usage = int(usage)
    return usage if type(usage) is int and usage >= 0 else None


def _count_at(usage: object, places: tuple[str, ...]) -> int | None:
    """Gateways fill the fields that they do not use with zeros, so the first other count is the one."""
    counts = [found for place in places if (found := count(usage, *place.split("."))) is not None]
    return next((found for found in counts if found), 0) if counts else None


def believable(usage: Usage) -> Usage:
    """One request's usage, or N/A if a count in it is absurd."""
    return Usage() if any((found or 0) > _MOST_IN_A_REQUEST for found in vars(usage).values()) else usage


def openai_usage(usage: object) -> Usage:
    """For chat completions and the Responses API."""
    names = set(usage) if isinstance(usage, dict) else set()
    if {"input_tokens", "cache_read_input_tokens"} <= names and not names & _ONLY_OPENAI:
        return anthropic_usage(usage)
    prompt, output = _count_at(usage, _PROMPT), _count_at(usage, _OUTPUT)
    total, reasoning = count(usage, "total_tokens"), _count_at(usage, _REASONING)
    read, written = _count_at(usage, _CACHE_READ), _count_at(usage, _CACHE_WRITE)
    # No request has an empty prompt, so a zero there means that the server did not count.
    if not prompt:
        only_a_total = prompt is None and not output
        return Usage(output_tokens=output or None, total_tokens=(total or None) if only_a_total else None)
    # Some servers count the cache or reasoning apart. The part then exceeds its whole, or the total does.
    cached = (read or 0) + (written or 0)
    excess = (total or 0) - prompt - (output or 0)
    if (read or 0) > prompt:
        prompt += cached
    elif excess > 0 and excess != reasoning and excess in (read, written, cached):
        prompt += excess
    elif cached > prompt and _count_at(usage, _CACHE_WRITE_AS_ANTHROPIC):
        prompt += written or 0
    if total is not None and total > prompt + (output or 0):
        output = total - prompt
    if output is not None and reasoning is not None and reasoning > output:
        output += reasoning
    return Usage(
        input_tokens=prompt,
        output_tokens=output,
        total_tokens=total_of([prompt, output]),
        cache_read_tokens=read,
        # OpenRouter reports some tokens as both written and read.
        cache_write_tokens=None if cached > prompt else written,
        reasoning_tokens=reasoning,
    )


def compactions_in(usage: object) -> list[object]:
    """The usage of each summary that Anthropic wrote to shorten the conversation."""
    match usage:
        case {"iterations": list(steps)}:
            return [step for step in steps if isinstance(step, dict) and step.get("type") == "compaction"]
    return []


def anthropic_usage(usage: object) -> Usage:
    """Anthropic counts cached tokens outside `input_tokens`, and thinking inside `output_tokens`.

    Compactions are billed, but are not in the top-level counts.
    """
    if count(usage, "prompt_tokens") and not count(usage, "input_tokens"):
        return openai_usage(usage)
    steps = [usage, *compactions_in(usage)]

    def of_any_step(key: str) -> int | None:
        return total_of(found for step in steps if (found := count(step, key)) is not None)

    read, written = of_any_step("cache_read_input_tokens"), of_any_step("cache_creation_input_tokens")
    prompt = total_of([*(count(step, "input_tokens") for step in steps), read or 0, written or 0]) or None
    output = total_of(count(step, "output_tokens") for step in steps)
    if prompt is None:
        return Usage(output_tokens=output or None)
    reasoning = count(usage, "output_tokens_details", "thinking_tokens")
    if output is not None and reasoning is not None and reasoning > output:
        output += reasoning
    return Usage(
        input_tokens=prompt,
        output_tokens=output,
        total_tokens=total_of([prompt, output]),
        cache_read_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=reasoning,
    )
