"""How long work runs: its threads, its cancellation and its progress. No result depends on it."""
