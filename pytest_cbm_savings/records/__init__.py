"""The frozen records that every other module exchanges, and that the run directory holds."""

# ruff: noqa: F403
from .conditions import *
from .judgements import *
from .manifest import *
from .pairs import *
from .performance import *
from .questions import *
from .run import *
from .targets import *
from .terms import *
from .trials import *
from .usage import *
