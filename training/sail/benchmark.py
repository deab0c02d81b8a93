"""Command: time SAIL."""

from training import cli
from training.benchmarks.sail import benchmark_sail

if __name__ == "__main__":
    cli.run_cli(benchmark_sail)
