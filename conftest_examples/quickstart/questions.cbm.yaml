# Questions about this repository. Each answer is derived from `target` at the measured commit.
- id: preflight
  question: Where is the class Preflight defined?
  dimension: definition
  target: {kind: definition, symbol: Preflight}

- id: order
  question: Which function calls planned_trials?
  dimension: relationship
  target: {kind: callers, symbol: planned_trials}

- id: lines
  question: Show the source of split_lines.
  dimension: retrieval
  target: {kind: source, symbol: split_lines}

# This one states its answer, so `target` is only for the probe.
- id: redaction
  question: Where is the class Redactor defined?
  dimension: definition
  expect: {items: [pytest_cbm_savings/redaction.py]}
  target: {kind: definition, symbol: Redactor}
