"""Command: run every stage of SAIL."""

from pathlib import Path

from engine.weights import save_weights
from training import cli
from training.concurrency import is_rank_zero
from training.configs import load_training_config
from training.configs.schema import SailTrainingConfig
from training.pipeline import Pipeline
from training.sail.calibration import create_calibrated_weights
from training.sail.evaluation import evaluate_weights
from training.sail.stages import train_findings, train_layers


def run_command(
    data: Path,
    run_directory: Path,
    out: cli.WeightsOutputOption = None,
    training_config: cli.TrainingConfigOption = None,
    evaluate: cli.EvaluateOption = True,
) -> None:
    """Train, export and evaluate SAIL on DATA, in RUN_DIRECTORY. Run it again to resume."""
    config = load_training_config(SailTrainingConfig, training_config)
    out, command = out or run_directory / "weights", cli.format_command_line("training.sail")
    pipeline = Pipeline(data, run_directory, out, command)
    pipeline.prepare_directory(config)
    layers = pipeline.train_stage(
        "layers", train_layers, config.layers, network_values=config.network
    )
    findings = pipeline.train_stage("findings", train_findings, config.findings, start=layers)
    for number, stage in enumerate(config.refined, 1):
        findings = pipeline.train_stage(f"refined_{number}", train_findings, stage, start=findings)
    if is_rank_zero():
        save_weights(out, "sail", create_calibrated_weights(data, findings, command))
        if evaluate:
            evaluate_weights(data, out, "test", config.evaluation)


if __name__ == "__main__":
    cli.run_cli(run_command)
