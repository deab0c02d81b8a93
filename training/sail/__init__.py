"""Training SAIL. The commands are `layers`, `findings`, `export`, `evaluate` and the package."""
