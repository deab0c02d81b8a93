"""Training, fine-tuning, evaluation and benchmarks of the models in `engine`."""
