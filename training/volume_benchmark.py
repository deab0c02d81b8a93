"""Command: time the analysis of a volume."""

from training import cli
from training.benchmarks.volume import benchmark_volume

if __name__ == "__main__":
    cli.run_cli(benchmark_volume)
