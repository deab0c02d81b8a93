"""Latency and memory benchmarks of the product. They need the `dev` extra and a Unix system."""
