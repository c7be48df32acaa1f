"""Several runs of one experiment, each with its own pairs, as one run."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ..errors import InputError, some
from ..records import Ending, Manifest, PairKey, Run, Sitting
from .controls import strict_controls, worded


def _planned(manifest: Manifest) -> set[PairKey]:
    return {pair.key for pair in manifest.pairs}


def _named(keys: set[PairKey]) -> str:
    return some([f"{question}-r{replicate}" for question, replicate in sorted(keys)])


def combined(shards: Mapping[str, Run]) -> Run:
    """`shards` is by the name that messages give each."""
    _refuse_misfits(shards)
    runs = sorted(shards.values(), key=lambda run: min(_planned(run.manifest)))
    manifests = [run.manifest for run in runs]
    planned = {key for manifest in manifests for key in _planned(manifest)}
    wholes = [_planned(manifest) | set(manifest.elsewhere) for manifest in manifests]
    gap = None
    if missing := set().union(*wholes) - planned:
        gap = f"a shard is missing, with {_named(missing)}"
    elif any(whole != wholes[0] for whole in wholes):
        gap = "the shards collected different questions, so one could be missing unseen. Use --cbm-shard"
    reasons = (reason for manifest in manifests for reason in (manifest.subset or "").split("; "))
    # What one shard deselected is in another, or else in the gap.
    kept = (r for r in reasons if r and (manifests[0].shard or not re.search(r"pairs deselected$", r)))
    manifest = replace(
        manifests[0],
        created=min(manifest.created for manifest in manifests),
        questions=tuple(
            sorted({q.id: q for m in manifests for q in m.questions}.values(), key=lambda q: q.id)
        ),
        pairs=tuple(sorted((p for m in manifests for p in m.pairs), key=lambda p: p.key)),
        not_applicable={name: why for m in manifests for name, why in m.not_applicable.items()},
        subset="; ".join(dict.fromkeys(kept)) or None,
        picked_by_outcome=next(filter(None, (m.picked_by_outcome for m in manifests)), None),
        command=tuple(
            word for word in manifests[0].command if manifests[0].shard and "--cbm-shard=" not in word
        ),
        elsewhere=(),
        shard=None,
    )
    endings = [run.ending for run in runs if run.ending]
    cut_short = next(filter(None, (ending.cut_short for ending in endings)), None)
    skipped = tuple(sorted(key for ending in endings for key in ending.skipped))
    return Run(
        manifest,
        tuple(
            sorted((p for r in runs for p in r.pairs), key=lambda p: (p.question_id, p.replicate, p.attempt))
        ),
        tuple(index for run in runs for index in run.indexes),
        tuple(replacement for run in runs for replacement in run.replacements),
        Ending(cut_short, skipped) if len(endings) == len(runs) else None,
        second_opinions=tuple(opinion for run in runs for opinion in run.second_opinions),
        performance=next(filter(None, (run.performance for run in runs)), None),
        sittings=(
            *(Sitting(m.created, m.machine, resumed=False) for m in manifests[1:]),
            *(sitting for run in runs for sitting in run.sittings),
        ),
        gap=gap,
    )


def _refuse_misfits(shards: Mapping[str, Run]) -> None:
    if tables := [name for name, run in shards.items() if run.manifest.from_csv]:
        raise InputError(f"{tables[0]} states no controls, so it cannot be combined with another run.")
    if len(timed := [name for name, run in shards.items() if run.performance]) > 1:
        raise InputError(f"{timed[0]} and {timed[1]} both measured latency or a soak. Only one shard may.")
    answered_by = {pair.models: name for name, run in shards.items() for pair in run.pairs if pair.counted}
    if len(models := [found for found in answered_by if found]) > 1:
        named = "; ".join(f"{answered_by[found]} by {', '.join(found)}" for found in models)
        raise InputError(f"These shards cannot be combined, since different models answered them: {named}.")
    earlier: dict[str, Manifest] = {}
    for name, run in shards.items():
        for other, manifest in earlier.items():
            if changed := strict_controls(manifest, run.manifest):
                lead = f"{name} cannot be combined with {other}, since these controls differ:"
                raise InputError.listing([lead, *map(worded, changed)])
            if both := _planned(manifest) & _planned(run.manifest):
                raise InputError(
                    f"{other} and {name} overlap: both have {_named(both)}. For two runs, use `compare`."
                )
        earlier[name] = run.manifest
