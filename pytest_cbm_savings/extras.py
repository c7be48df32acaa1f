"""The heavy parts, which are installed only for those who ask for them."""

from importlib.util import find_spec

from .errors import InputError

# The modules of each extra in pyproject.toml.
EXTRAS = {
    "anthropic": ("anthropic", "genai_prices"),
    "clients": ("genai_prices", "json5", "tree_sitter_bash", "zstandard"),
    "languages": ("tree_sitter_c", "tree_sitter_java", "tree_sitter_rust", "tree_sitter_typescript"),
    "openai": ("genai_prices", "openai"),
    "probe": ("tokenizers",),
}


def require_extra(extra: str, needed_by: str) -> None:
    """Call it before anything is spent, and before importing what needs the extra."""
    if missing := [module for module in EXTRAS[extra] if not find_spec(module)]:
        raise InputError(
            f"{needed_by} needs the `{extra}` extra, since {missing[0]} is not installed. "
            f"Install pytest-cbm-savings again, with [{extra}] or [all] after its path or name."
        )
