"""How a latency run and a soak both begin and end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..conditions.servers.cbm.payloads import Row
from ..conditions.servers.cbm.preflight import SYMBOLS_WANTED
from ..errors import InfrastructureError, InputError
from ..records import Finish, Query, Symbol
from ..redaction import Redactor
from ..store import performance as store
from ..store.files import write_record
from .symbols import called_functions
from .timed_server import TimedServer
from .workload import FILE, default_workload


@dataclass
class StepResult:
    failure: str | None = None
    restarts: int | None = None


@contextmanager
def finished(*folders: Path) -> Iterator[StepResult]:
    """A failure of CBM is a result. It goes to each of the folders that has none yet."""
    outcome = StepResult()
    for folder in folders:
        folder.mkdir(exist_ok=True)
    try:
        yield outcome
    except (InfrastructureError, InputError) as error:
        outcome.failure = Redactor().text(str(error))[:2000]
    except BaseException:
        outcome.failure = "it was interrupted"
        raise
    finally:
        for folder in folders:
            if not (folder / "finish.json").exists():
                write_record(folder / "finish.json", Finish(**vars(outcome)))


async def prepared(timed: TimedServer) -> tuple[Sequence[Query], str]:
    """Indexes cold and proves the graph. Gives the workload, and a file that the graph has, to edit."""
    job = timed.job
    job.say("Indexing from source")
    await timed.index("cold")
    symbols = await _proven_symbols(timed)
    workload = job.workload or default_workload(symbols)
    if job.workload and (unknown := await timed.unknown_arguments(workload)):
        # A search without its pattern matches everything, so another query is timed than was meant.
        job.say(f"Warning: CBM does not list these arguments, and may ignore them: {', '.join(unknown)}")
    if not (path := job.directory / FILE).exists():
        for query in workload:
            store.add_record(path, query)
    return workload, symbols[0]["file"]


async def _proven_symbols(timed: TimedServer) -> list[Row]:
    """Those that the user named, or else functions with callers. Others only make up too small a number."""
    job = timed.job
    if job.settings.symbols or job.workload:
        return await timed.preflight(job.symbols)
    called = called_functions(job.frozen.source, job.binary.stand_in)
    rows = await timed.preflight(list(dict.fromkeys([*called, *job.symbols])))
    with_callers = sum(Symbol(row["name"], row["file"]) in called for row in rows)
    return rows[: max(with_callers, SYMBOLS_WANTED)]
