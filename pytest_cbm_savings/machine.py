"""The machine, as every claim names it."""

import os
import platform

from . import posix


def this_machine() -> dict[str, str]:
    return {
        "os": f"{platform.system()} {platform.release()}",
        "architecture": platform.machine(),
        "processors": f"{os.cpu_count()} CPUs",
        "memory": f"{posix.memory_bytes() / 2**30:.0f} GiB",
        "python": f"Python {platform.python_version()}",
    }
