"""Data augmentation. Every function is deterministic, given its `rng`."""
