"""Command: compare SAIL's maps with a plain classifier's."""

from training import cli
from training.benchmarks.explanations import benchmark_explanations

if __name__ == "__main__":
    cli.run_cli(benchmark_explanations)
