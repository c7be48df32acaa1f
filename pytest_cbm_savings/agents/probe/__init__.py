"""The probe: a fixed strategy for each condition in place of a model. It works from `target` alone."""
