"""What `cbm-savings study` shows."""

from collections.abc import Iterator, Sequence

from ..analysis.quality import Quality
from ..analysis.savings import Savings
from ..analysis.study import MIN_REPOSITORIES, Group, Overall, Repository, Study
from .parts import Listing, Part, Section, Table, View, figure, notices, percent, score, signed, span

_FIGURES = ("reduction", "95% interval", "baseline", "graph")


def study_view(study: Study) -> View:
    probe, stand_in = any(g.probe for g in study.groups), any(g.stand_in for g in study.groups)
    lead = [_sentence(study), *notices(probe, stand_in)]
    if study.left_out:
        lead.append(f"LEFT OUT: {len(study.left_out):,} of the runs, named below.")
    lead.append("This describes these repositories and their questions, and no others.")
    sections = []
    for number, group in enumerate(study.groups):
        members = members_of(study, number)
        sections.append(Section(title_of(study, number), list(_whole(group, members))))
        sections += [
            Section(title_of(study, number, name), _by_difficulty(name, overall, members))
            for name, overall in group.difficulties.items()
        ]
    if study.left_out:
        sections.append(Section("Left out", [Listing([run.reason for run in study.left_out])]))
    method = (
        "Reductions are in tokens of full_session, and baseline and graph are mean scores. Overall, each "
        "repository counts once: the reduction is that of the geometric mean of their ratios, baseline / "
        f"graph. Its interval needs {MIN_REPOSITORIES} repositories, and shows how far they disagree."
    )
    return View("CBM savings across repositories", lead, [*sections, Section("Method", [method])])


def members_of(study: Study, group: int) -> list[Repository]:
    return [repository for repository in study.repositories if repository.group == group]


def title_of(study: Study, group: int, difficulty: str | None = None) -> str:
    questions = f"{difficulty or 'all'} questions"
    return f"Group {group + 1}, {questions}" if len(study.groups) > 1 else questions.capitalize()


def _repositories(count: int) -> str:
    return "1 repository" if count == 1 else f"{count:,} repositories"


def _sentence(study: Study) -> str:
    if study.overall:
        return _in_words(study.overall)
    return (
        f"The runs fall into {len(study.groups)} groups that were not measured alike, "
        "so each group has its own overall figure."
    )


def _in_words(overall: Overall) -> str:
    tokens, quality = overall.tokens, overall.quality
    used = "no repository has a token ratio"
    if tokens.repositories:
        used = (
            f"the graph used fewer tokens in {tokens.reduced_in:,} of {tokens.repositories:,}, and the "
            f"overall reduction was {percent(tokens.reduction_pct)} "
            f"(they range from {span(tokens.reduction_range, percent)})"
        )
    scored = f"The graph scored {score(quality.graph)} against the baseline's {score(quality.baseline)}"
    if quality.difference.interval:
        scored += f" (95% interval of the difference: {span(quality.difference.interval, signed)})"
    return f"Over {_repositories(overall.repositories)}, {used}. {scored}."


def _whole(group: Group, members: Sequence[Repository]) -> Iterator[Part]:
    yield "; ".join(f"{name}: {value}" for name, value in group.set_up.items()) + "."
    rows = [
        [
            f"{member.name} {member.sha[:7]}",
            member.language or "N/A",
            figure(member.files),
            *_figures(member.windows["full_session"], member.quality),
        ]
        for member in members
    ]
    rows.append(["overall", "", "", *_overall_figures(group.overall)])
    yield Table(["repository", "language", "files", *_FIGURES], rows)
    yield _calls(group.overall)
    if notes := [f"{member.name}: {'; '.join(member.caveats)}." for member in members if member.caveats]:
        yield Listing(notes)


def _by_difficulty(name: str, overall: Overall, members: Sequence[Repository]) -> list[Part]:
    rows = [
        [member.name, figure(part.questions), *_figures(part.savings, part.quality)]
        for member in members
        if (part := member.difficulties.get(name))
    ]
    rows.append(["overall", "", *_overall_figures(overall)])
    return [Table(["repository", "questions", *_FIGURES], rows), _calls(overall)]


def _calls(overall: Overall) -> str:
    return f"The overall reduction in tool calls was {percent(overall.tool_calls.reduction_pct)}."


def _figures(savings: Savings, quality: Quality) -> list[str]:
    reduction = [percent(savings.tokens.reduction_pct), span(savings.tokens.reduction_interval, percent)]
    return [*reduction, score(quality.baseline.mean), score(quality.graph.mean)]


def _overall_figures(overall: Overall) -> list[str]:
    reduction = [percent(overall.tokens.reduction_pct), span(overall.tokens.reduction_interval, percent)]
    return [*reduction, score(overall.quality.baseline), score(overall.quality.graph)]
