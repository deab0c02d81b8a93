"""Command: time HMS."""

from training import cli
from training.benchmarks.hms import benchmark_hms

if __name__ == "__main__":
    cli.run_cli(benchmark_hms)
