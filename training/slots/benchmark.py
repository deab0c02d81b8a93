"""Command: time Anatomy-Slot."""

from training import cli
from training.benchmarks.slots import benchmark_slots

if __name__ == "__main__":
    cli.run_cli(benchmark_slots)
