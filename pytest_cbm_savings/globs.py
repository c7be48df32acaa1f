"""Path patterns, for the `withhold` setting and the baseline's tools."""

from collections.abc import Sequence

from wcmatch import glob


def matching(paths: Sequence[str], pattern: str) -> set[str]:
    """As in .gitignore: a pattern covers all below it, and one without a slash matches at any depth.

    A path always matches itself, whatever brackets it holds.
    """
    anchored = "/" in pattern.rstrip("/")
    pattern = pattern.removeprefix("./").strip("/")
    forms = [form if anchored else f"**/{form}" for form in {pattern, glob.escape(pattern)}]
    forms += [f"{form}/**" for form in forms if not form.endswith("/*")]
    return set(glob.globfilter(paths, forms, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE))
