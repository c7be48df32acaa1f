# Questions about this repository. `expect` is for the grader, and `target` is for the probe.
- id: preflight
  question: Where is the class Preflight defined?
  dimension: definition
  expect: {cites: [pytest_cbm_savings/cbm/preflight.py]}
  target: {kind: definition, symbol: Preflight}

- id: order
  question: Which function calls condition_order?
  dimension: relationship
  expect: {mentions: [make_manifest], cites: [pytest_cbm_savings/experiment/manifest.py]}
  target: {kind: callers, symbol: condition_order}

- id: locking
  question: Which function calls try_lock?
  dimension: relationship
  expect: {mentions: [file_lock], cites: [pytest_cbm_savings/concurrency.py]}
  target: {kind: callers, symbol: try_lock}

- id: lines
  question: Show the source of split_lines.
  dimension: retrieval
  expect: {mentions: [form feeds], cites: [pytest_cbm_savings/source.py]}
  target: {kind: source, symbol: split_lines}
