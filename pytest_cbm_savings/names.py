"""The names by which the plugin and its files are known."""

VERSION = "0.3.0"
QUESTION_SUFFIXES = (".cbm.yaml", ".cbm.yml", ".cbm.jsonl", ".cbm.csv")
SETTINGS_TABLE = "cbm-savings"
SETTINGS_FILE = "cbm-savings.toml"
# The names under which these objects are registered with pytest while measuring.
PLANNER = "cbm-savings-planner"
RUNNER = "cbm-savings-runner"


def is_finder_file(name: str) -> bool:
    """Whether it is one of the files that macOS leaves beside others, on other disks and in archives."""
    return name.startswith("._") or name == ".DS_Store"


def is_question_file(name: str) -> bool:
    return name.lower().endswith(QUESTION_SUFFIXES) and not is_finder_file(name)
