"""Real git repositories with a small shop in them."""

import hashlib
import os
import subprocess
from pathlib import Path
from textwrap import dedent

SHOP = {
    "shop/cart.py": """\
        from shop.prices import add_tax


        class Cart:
            def __init__(self):
                self.items = []

            def total(self):
                return add_tax(sum(self.items))


        def checkout(cart):
            return cart.total()
        """,
    "shop/prices.py": """\
        RATE = 1.2


        def add_tax(amount):
            \"\"\"The amount with tax.\"\"\"
            return round(amount * RATE, 2)


        def quote(amount):
            if amount:
                return add_tax(
                    amount,
                )
            return 0
        """,
    "shop/stock.py": """\
        def reserve(item):
            return item
        """,
    "README.md": "A shop. See setup.py for nothing.\n",
    ".gitignore": "*.log\n__pycache__/\n",
}

QUESTIONS = """\
    - id: where
      question: Where is add_tax defined?
      dimension: definition
      expect: {cites: [shop/prices.py]}
      target: {kind: definition, symbol: add_tax}
    - id: callers
      question: Which functions call add_tax?
      dimension: relationship
      expect: {mentions: [total, quote], cites: [shop/cart.py, shop/prices.py]}
      target: {kind: callers, symbol: add_tax}
    """
RIGHT = "total in shop/cart.py and quote in shop/prices.py:9"


def git(directory, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", *identity, "-C", str(directory), *map(str, arguments)]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout.strip()


def write(directory, files):
    for name, content in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())


def commit(directory, files):
    write(directory, files)
    if not Path(directory, ".git").exists():
        git(directory, "init", "--quiet", "--template=", "--initial-branch=main")
    git(directory, "add", "--force", "--", *files)
    git(directory, "commit", "--quiet", "--message=change")
    return git(directory, "rev-parse", "HEAD")


def fingerprint(directory):
    """Every file's content and time, to show that nothing was written."""
    files = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path: (hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_mtime_ns) for path in files}
