"""What the planned sessions are likely to cost, by an earlier run, or else the least that they can use."""

import os
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

from ..errors import InputError
from ..grading.judge_prompt import SYSTEM_PROMPT as JUDGE_PROMPT
from ..records import BASELINE, AgentInfo, Manifest, Question, Run, Usage, total_of
from ..report.parts import dollars, figure, plural
from ..settings import Settings
from .comparable import comparable_conditions, earlier_runs, same_agent
from .first_requests import FirstRequest
from .planned_sessions import PlannedSessions

# The clients' first requests have fewer than this in OpenAI's o200k, so it gives too few tokens.
CHARACTERS_PER_TOKEN = 5
# By condition, as far as they can be had.
FirstRequests = Callable[[], Awaitable[Mapping[str, FirstRequest]]]


@dataclass(frozen=True)
class Estimate:
    """`source` names the earlier run, of whose sessions it used `sample`. Without one, it is a floor."""

    tokens: float
    cost: float | None
    source: str | None = None
    sample: int = 0


async def price_lines(
    settings: Settings, manifest: Manifest, planned: PlannedSessions, first_requests: FirstRequests
) -> list[str]:
    """`first_requests` is asked only if a floor is needed."""
    lines = [_sessions_in_words(manifest, planned)]
    if planned.due and manifest.probe:
        lines.append("The probe costs nothing.")
    elif planned.due:
        estimate = likely_use(settings, manifest, planned.due)
        estimate = estimate or least_use(manifest, planned.due, await first_requests())
        lines.append(_in_words(estimate, "one request for each session"))
    if manifest.judge and planned.of_the_judge:
        judge, count = manifest.judge.agent, planned.of_the_judge
        estimate = _likely_use_of_judge(settings, manifest, judge, count)
        estimate = estimate or _floor(judge, judge.model, [len(JUDGE_PROMPT)] * count)
        lines.append(f"Apart from that, about {plural(count, 'session')} of the judge, {judge.spec}.")
        lines.append(_in_words(estimate, "the judge's own prompt, once for each session"))
    return lines


def _sessions_in_words(manifest: Manifest, planned: PlannedSessions) -> str:
    text = f"{plural(len(planned.due), 'session')} of {manifest.agent.spec} to run"
    if by_condition := Counter(name for _, name in planned.due):
        text += f" ({', '.join(f'{name} {count:,}' for name, count in sorted(by_condition.items()))})"
    if planned.done:
        text += f", besides {planned.done:,} that the run has"
    if planned.reused:
        text += f", with {plural(planned.reused, 'baseline session')} reused"
    return f"{text}."


def _in_words(estimate: Estimate, counted: str) -> str:
    tokens = f"{figure(estimate.tokens)} tokens"
    if estimate.source:
        cost = ", at an unknown cost" if estimate.cost is None else f" and {dollars(estimate.cost)}"
        return f"Likely use: {tokens}{cost}, by {plural(estimate.sample, 'session')} of {estimate.source}."
    cost = (
        "The model's price is not known."
        if estimate.cost is None
        else f"That is {dollars(estimate.cost)} at the price of uncached input."
    )
    return (
        f"There is no comparable run, so this is only a floor: at least {tokens}. {cost} "
        f"It counts {counted}, at {CHARACTERS_PER_TOKEN} characters to a token. Expect many times as much."
    )


def likely_use(
    settings: Settings, manifest: Manifest, due: Sequence[tuple[Question, str]]
) -> Estimate | None:
    """Each session is taken to use its condition's mean for its question, or else for all questions."""
    needed = {name for _, name in due}

    def suits(earlier: Manifest) -> bool:
        return needed <= set(comparable_conditions(settings, manifest, earlier))

    for source, run in _runs_that(suits, settings, manifest):
        texts = {question.id: question.question for question in run.plan.questions}
        by_condition: dict[str, list[Usage]] = defaultdict(list)
        by_question: dict[tuple[str, str], list[Usage]] = defaultdict(list)
        for trial in run.trials:
            for name, session in trial.sessions.items():
                if name in needed and session.outcome != "failed" and session.full_session.total_tokens:
                    by_condition[name].append(session.full_session)
                    by_question[texts[trial.question_id], name].append(session.full_session)
        if needed <= by_condition.keys():
            overall = {name: _mean(used) for name, used in by_condition.items()}
            own = {key: _mean(used) for key, used in by_question.items()}
            means = [own.get((question.question, name), overall[name]) for question, name in due]
            cost = total_of(mean.cost for mean in means)
            return Estimate(
                tokens=sum(mean.tokens for mean in means),
                cost=cost if run.plan.agent.prices == manifest.agent.prices else None,
                source=source,
                sample=sum(map(len, by_condition.values())),
            )
    return None


def _likely_use_of_judge(
    settings: Settings, manifest: Manifest, judge: AgentInfo, count: int
) -> Estimate | None:
    def suits(earlier: Manifest) -> bool:
        return earlier.judge is not None and same_agent(earlier.judge.agent, judge)

    for source, run in _runs_that(suits, settings, manifest):
        assert run.plan.judge
        judgements = (judgement for trial in run.trials for judgement in trial.judgements.values())
        if used := [
            found.usage for judged in judgements for found in judged.valid if found.usage.total_tokens
        ]:
            mean = _mean(used)
            cost = count * mean.cost if mean.cost is not None else None
            same_prices = run.plan.judge.agent.prices == judge.prices
            return Estimate(count * mean.tokens, cost if same_prices else None, source, len(used))
    return None


def _runs_that(
    suits: Callable[[Manifest], bool], settings: Settings, manifest: Manifest
) -> Iterator[tuple[str, Run[Manifest]]]:
    for directory, earlier in earlier_runs(settings, manifest):
        if suits(earlier):
            with suppress(InputError):
                yield min(str(directory.path), os.path.relpath(directory.path), key=len), directory.read()


def _mean(used: Sequence[Usage]) -> Estimate:
    cost = total_of(usage.cost_usd for usage in used)
    return Estimate(
        fmean(usage.total_tokens or 0 for usage in used), None if cost is None else cost / len(used)
    )


def least_use(
    manifest: Manifest, due: Sequence[tuple[Question, str]], requests: Mapping[str, FirstRequest]
) -> Estimate:
    """A session whose first request is not known has at least the shared prompt and its question."""
    known = {name: request.characters for name, request in requests.items()}
    unknown = len(manifest.settings.system_prompt)
    if manifest.settings.profile == "installed":
        # Neither side is given that prompt, and the installer only adds to what the baseline sends.
        unknown = known.get(BASELINE, 0)
    sizes = [known.get(name, unknown + len(question.question)) for question, name in due]
    model = next((request.model for request in requests.values()), manifest.agent.model)
    return _floor(manifest.agent, model, sizes)


def _floor(agent: AgentInfo, model: str | None, sizes: Sequence[int]) -> Estimate:
    """`sizes` has the characters of each request."""
    tokens = [size // CHARACTERS_PER_TOKEN for size in sizes]
    # A custom client reports its own cost, and needs no price list.
    if not model or agent.name == "custom":
        return Estimate(sum(tokens), None)
    from ..agents.prices import Prices

    prices = Prices(agent.prices, model, agent.endpoint, chosen_as=agent.model).with_main(model)
    cost_of = {count: prices.priced(Usage(count, 0), model).cost_usd for count in set(tokens)}
    return Estimate(sum(tokens), total_of(cost_of[count] for count in tokens))
