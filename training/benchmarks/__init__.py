"""The benchmarks of inference speed, explanation quality and input handling."""
