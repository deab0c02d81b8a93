"""Command: run every stage of Anatomy-Slot."""

from functools import partial
from pathlib import Path

from engine.weights import save_weights
from training import cli
from training.concurrency import is_rank_zero
from training.configs import load_training_config
from training.configs.schema import SlotsTrainingConfig
from training.pipeline import Pipeline
from training.slots.calibration import create_calibrated_weights
from training.slots.evaluation import evaluate_weights
from training.slots.feature_bank import write_feature_bank
from training.slots.pseudo_labels import write_zone_maps
from training.slots.stages import pretrain_slots, train_findings


def run_command(
    data: Path,
    run_directory: Path,
    out: cli.WeightsOutputOption = None,
    training_config: cli.TrainingConfigOption = None,
    evaluate: cli.EvaluateOption = True,
) -> None:
    """Train, export and evaluate Anatomy-Slot on DATA, in RUN_DIRECTORY. Run it again to resume."""
    config = load_training_config(SlotsTrainingConfig, training_config)
    out, command = out or run_directory / "weights", cli.format_command_line("training.slots")
    pipeline = Pipeline(data, run_directory, out, command)
    pipeline.prepare_directory(config)
    zones_path = pipeline.create_file("zones.npz", partial(write_zone_maps, config=config.teacher))
    write_bank = partial(
        write_feature_bank, config=config.bank, zones_path=zones_path, network_values=config.network
    )
    bank_path = pipeline.create_file("bank.pt", write_bank)
    train_stage = partial(pipeline.train_stage, zones_path=zones_path, bank_path=bank_path)

    pretrained = train_stage(
        "pretrain", pretrain_slots, config.pretrain, network_values=config.network
    )
    unanchored = None
    if config.pretrain.use_anchors:  # evaluation compares the disc slot with an unanchored one
        ablation = config.pretrain.apply_overrides(use_anchors=False)
        unanchored = train_stage(
            "unanchored", pretrain_slots, ablation, network_values=config.network
        )
    frozen = train_stage("frozen", train_findings, config.frozen, start=pretrained)
    findings = train_stage("findings", train_findings, config.findings, start=frozen)
    if is_rank_zero():
        save_weights(out, "slots", create_calibrated_weights(data, findings, command))
        if evaluate:
            baseline = findings if config.findings.train_baseline else None
            evaluate_weights(data, out, "test", config.evaluation, baseline, unanchored)


if __name__ == "__main__":
    cli.run_cli(run_command)
