"""What `cbm-savings init` writes: questions drawn from the source, settings and a workflow."""
