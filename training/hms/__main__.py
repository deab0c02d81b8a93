"""Command: run every stage of HMS."""

from pathlib import Path

from engine.weights import save_weights
from training import cli
from training.concurrency import is_rank_zero
from training.configs import load_training_config
from training.configs.schema import HmsTrainingConfig
from training.hms.calibration import create_calibrated_weights
from training.hms.evaluation import evaluate_weights
from training.hms.stages import train_amd_stager, train_dr_stager, train_parent, write_layer_masks
from training.pipeline import Pipeline


def run_command(
    data: Path,
    run_directory: Path,
    out: cli.WeightsOutputOption = None,
    training_config: cli.TrainingConfigOption = None,
    evaluate: cli.EvaluateOption = True,
) -> None:
    """Train, export and evaluate HMS on DATA, in RUN_DIRECTORY. Run it again to resume."""
    config = load_training_config(HmsTrainingConfig, training_config)
    out, command = out or run_directory / "weights", cli.format_command_line("training.hms")
    pipeline = Pipeline(data, run_directory, out, command)
    pipeline.prepare_directory(config)
    masks_path = pipeline.create_file("marks.npz", write_layer_masks)
    parent = pipeline.train_stage(
        "parent", train_parent, config.parent, masks_path=masks_path, network_values=config.network
    )
    penalised = pipeline.train_stage(
        "penalised", train_parent, config.penalised, masks_path=masks_path, start=parent
    )
    amd = pipeline.train_stage(
        "amd", train_amd_stager, config.amd, masks_path=masks_path, parent_run=penalised
    )
    dr = pipeline.train_stage("dr", train_dr_stager, config.dr, network_values=config.network)
    if is_rank_zero():
        runs = {"parent": penalised, "amd": amd, "dr": dr}
        save_weights(out, "hms", create_calibrated_weights(data, runs, command))
        if evaluate:
            evaluate_weights(data, out, "test", config.evaluation, [parent])


if __name__ == "__main__":
    cli.run_cli(run_command)
