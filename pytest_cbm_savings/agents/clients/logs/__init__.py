"""Reads what each client prints. The plugin and `cbm-savings usage` share these readers."""
