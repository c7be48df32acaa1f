"""The words of a run's page that a reader may not know."""

from ...analysis.summary import Summary


def terms_of(summary: Summary) -> dict[str, str]:
    terms = {
        "baseline": "The agent without the code graph.",
        "graph": "The same agent with the code graph.",
        "pair": "One question, answered once with the graph and once without, each time in a fresh session.",
        "full_session": "All that a session used, from its first request to its answer.",
    }
    if "answering" in summary.windows:
        terms["answering"] = "The part of a session from the question on, without the orientation before it."
    if summary.ranking:
        terms["condition"] = "One set-up of the agent. In a pair, the graph is the one beside the baseline."
        terms["trial"] = "One question, answered once in every condition. Its pairs share one baseline."
    terms["score"] = "From 0 to 1. It is a PASS from 0.8, PARTIAL from 0.4, and a FAIL below that."
    terms["95% interval"] = (
        "The range in which the figure plausibly lies for more questions of the same kind."
    )
    terms["gate"] = "A threshold that the run was asked to meet. One that fails makes the run fail."
    if summary.judge:
        terms["A and B"] = (
            "The first and the second answer as the judge saw them, without their conditions. "
            "The order changes between its passes."
        )
    return terms
