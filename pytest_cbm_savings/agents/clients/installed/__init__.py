"""The `installed` profile: a stock client in its own sandbox, with or without what CBM's installer set up."""
