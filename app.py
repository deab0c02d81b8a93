"""The command line. Each command imports what it needs when it runs."""

import atexit
import gc
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from engine import Spacing

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

OutputDirectory = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")]
NoFigures = Annotated[bool, typer.Option("--no-figures", help="Leave out figure.png.")]
SpacingUm = Annotated[
    str | None,
    typer.Option(
        metavar="AXIAL,LATERAL[,SLICE]",
        help="Micrometres a row, a column and a slice. Overrides the files' own.",
    ),
]
WeightsDirectory = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", envvar="RETINALENS_WEIGHTS", help="Use the models in this folder instead."
    ),
]
DeviceName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        envvar="RETINALENS_DEVICE",
        help="Where the models run: auto, cpu, mps, cuda or cuda:N.",
    ),
]
ConfirmRegion = Annotated[
    bool,
    typer.Option(
        "--confirm-region",
        help="Store pixels that DICOM marks as identifying: the analysed regions show no name.",
    ),
]
ManifestPath = Annotated[Path, typer.Argument(help="A CSV or .xlsx table of labelled pictures.")]


def print_error(message: object) -> None:
    line = "".join(c if c.isprintable() else " " for c in str(message))
    print(f"retinalens: {line}", file=sys.stderr)


@contextmanager
def handle_refusals(weights: Path | None = None, device: str | None = None) -> Iterator[None]:
    """Select the models and device. Report any refusal in one line, with exit status 2."""
    from engine import Refusal, use_device, use_weights
    from engine.storage.scratch import remove_abandoned_scratch

    try:
        remove_abandoned_scratch()
        use_weights(weights)
        use_device(device)
        yield
    except (Refusal, OSError) as error:
        print_error(error)
        raise typer.Exit(2) from None
    except ModuleNotFoundError as missing:
        if missing.name not in ("lightning", "sklearn"):
            raise
        print_error("This command needs the training extra: pip install '.[train]' in a clone.")
        raise typer.Exit(2) from None


@contextmanager
def suspend_garbage_collection() -> Iterator[None]:
    """Imports create about a million permanent objects, which need no garbage collection."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)  # or some extensions report leaks


def parse_numbers[Number](
    text: str, parse: Callable[[str], Number], counts: range, form: str
) -> list[Number]:
    from engine import Refusal

    with suppress(ValueError):
        if len(values := [parse(part) for part in text.split(",")]) in counts:
            return values
    raise Refusal(f"{text!r} is not of the form {form}.")


def parse_spacing(text: str | None) -> Spacing:
    from engine import Spacing

    form = "--spacing-um AXIAL,LATERAL[,SLICE], with decimal points, as in 3.9,11.2"
    return Spacing(*parse_numbers(text, float, range(2, 4), form)) if text else Spacing()


@contextmanager
def show_progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda count: bar.advance(task, count)


@cli.callback(invoke_without_command=True)
def open_viewer(
    context: typer.Context,
    host: Annotated[str, typer.Option(envvar="GRADIO_SERVER_NAME")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(help="[default: the first free from 7860]")] = None,
    examples: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Offer this folder's cases as examples.")
    ] = None,
    weights: WeightsDirectory = None,
    device: DeviceName = None,
    users: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", envvar="RETINALENS_USERS", help="Ask for one of these logins."
        ),
    ] = None,
    folders: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Let each login open worklists in DIR/NAME.")
    ] = None,
    public_demo: Annotated[
        bool,
        typer.Option(
            "--public-demo",
            envvar="RETINALENS_PUBLIC_DEMO",
            help="Let anyone in: no audit log, no worklist, and tight limits.",
        ),
    ] = False,
) -> None:
    """See why a model reads an eye as it does. With no command, opens the viewer."""
    if command := context.invoked_subcommand:  # these options count before the command too
        context.default_map = {command: {"weights": weights, "device": device}}
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as on Ctrl-C
    with handle_refusals(weights, device), suspend_garbage_collection():
        from viewer.server.access import AccessPolicy

        policy = AccessPolicy(host, users, folders, public_demo)
        from viewer.server.application import start_server
        from viewer.server.examples import collect_examples
        from viewer.server.inference_executor import warm_up_models

        server = start_server(
            policy, port, collect_examples(examples), open_browser=sys.stdout.isatty()
        )
        warm_up_models()
    server.wait_until_interrupted()


@cli.command()
def analyze(
    out: OutputDirectory,
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH...]")] = None,
    od: Annotated[
        list[Path] | None, typer.Option(help="A file or folder of the right eye.")
    ] = None,
    os: Annotated[list[Path] | None, typer.Option(help="A file or folder of the left eye.")] = None,
    spacing_um: SpacingUm = None,
    region: Annotated[
        str | None,
        typer.Option(
            metavar="LEFT,TOP,RIGHT,BOTTOM", help="Read this part of each scan, in pixels."
        ),
    ] = None,
    confirm_region: ConfirmRegion = False,
    no_figures: NoFigures = False,
    weights: WeightsDirectory = None,
    device: DeviceName = None,
) -> None:
    """Analyse one patient's files and folders."""
    with suspend_garbage_collection(), handle_refusals(weights, device):
        import engine
        from viewer import record, save
        from viewer.presentation.terminal_summary import format_summary
        from viewer.results import store

        edges = region and parse_numbers(region, int, range(4, 5), "--region LEFT,TOP,RIGHT,BOTTOM")
        entered_spacing = parse_spacing(spacing_um)
        store.check_result_replaceable(out, figures=not no_figures)
        stamp = store.compute_path_stamp([*(paths or ()), *(od or ()), *(os or ())])
        with store.supersede_on_refusal(out, stamp):
            case = engine.read_case(
                paths or (),
                od=od or (),
                os=os or (),
                spacing=entered_spacing,
                region=engine.Region(*edges) if edges else None,
                region_confirmed=confirm_region,
            )
            total = len(case.pictures) + sum(len(scan.pixels) for scan in case.scans)
            with show_progress("Reading", total) as advance:
                analysis = engine.analyze(case, on_scan=lambda: advance(1), on_slices=advance)
        record(analysis, "analyze")
        save(analysis, out, figures=not no_figures, stamp=stamp)
        print(format_summary(analysis))


@cli.command()
def batch(
    cases: Annotated[
        Path, typer.Argument(help="A folder, or a CSV or .xlsx table: case, file, eye, truth.")
    ],
    out: OutputDirectory,
    spacing_um: SpacingUm = None,
    confirm_region: ConfirmRegion = False,
    no_figures: NoFigures = False,
    weights: WeightsDirectory = None,
    device: DeviceName = None,
) -> None:
    """Analyse many cases, a folder each, and write summary.csv. Run it again to resume."""
    with handle_refusals(weights, device):
        from engine.io.cohort import read_cohort
        from viewer.results.batch import Batch

        table, refused_count = read_cohort(cases, out), 0
        with show_progress("Reading cases", len(table.cases)) as advance:
            job = Batch(table, out, not no_figures, parse_spacing(spacing_um), confirm_region)
            for name, refusal in job.run_cases():
                if refusal:
                    print_error(f"{name}: {refusal}")
                    refused_count += 1
                advance(1)
    print(f"{len(table.cases) - refused_count} done, {refused_count} refused.")
    raise typer.Exit(1 if refused_count else 0)


@cli.command()
def figure(
    recipe: Annotated[Path, typer.Argument(help="The .json file that came with a figure.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="[default: beside the recipe]")
    ] = None,
) -> None:
    """Draw a figure again from saved results, with its caption and numbers."""
    with handle_refusals():
        from viewer.figures.recipe import read_recipe
        from viewer.results.figure_export import export_figure, write_export

        contents = export_figure(read_recipe(recipe), recipe.parent)
        print(*write_export(contents, out or recipe.parent, recipe.stem), sep="\n")


@cli.command()
def audit(
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write every record to this file.")
    ] = None,
) -> None:
    """Show the audit log by month: advice, deferrals, agreement, confusions and drift."""
    with handle_refusals():
        import rich
        from rich.table import Table

        from viewer.audit import csv_export, report, store

        rows = store.read_current_readings()
        print(f"Audit log: {store.get_log_path()}")
        for title, note, lines in report.build_report_tables(rows):
            table = Table(*next(iter(lines), ["Nothing yet."]), title=title, caption=note, width=80)
            for line in lines:
                table.add_row(*map(str, line.values()))
            rich.print(table)
        if csv:
            csv_export.write_csv(rows, csv)


@cli.command()
def train(
    model: Literal["sail", "hms", "slots"],
    manifest: ManifestPath,
    out: OutputDirectory,
    findings: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="All that the new weights assess.")
    ] = None,
    stages: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The stages of AMD, mildest first.")
    ] = None,
    epochs: Annotated[int, typer.Option(min=1, help="Of 100 steps each.")] = 8,
    weights: WeightsDirectory = None,
    device: DeviceName = None,
) -> None:
    """Fine-tune a model on your own labelled pictures. Run it again to resume."""
    with handle_refusals(weights, device):
        from training.finetune.train import finetune_model

        for line in finetune_model(model, manifest, out, findings, stages, epochs):
            print(line)


@cli.command()
def evaluate(
    manifest: ManifestPath,
    out: OutputDirectory = Path("evaluation"),
    refit: Annotated[
        bool, typer.Option("--refit", help="Also fit thresholds for this site.")
    ] = False,
    weights: WeightsDirectory = None,
    device: DeviceName = None,
) -> None:
    """Score the models on your own labelled pictures, with ROC and reliability plots."""
    with handle_refusals(weights, device):
        from training.finetune.evaluate import evaluate_manifest

        report_lines, refusals = evaluate_manifest(manifest, out, refit)
    for refusal in refusals:
        print_error(refusal)
    print(*report_lines, sep="\n")
    if refusals:
        print(f"{len(refusals)} rows were refused.")
        raise typer.Exit(1)


@cli.command()
def add_user(
    name: str,
    users: Annotated[
        Path, typer.Option(metavar="FILE", envvar="RETINALENS_USERS", help="The file of logins.")
    ],
) -> None:
    """Add a login for the viewer, or change its password."""
    with handle_refusals():
        from viewer.server import credentials

        credentials.add_user(
            users, name, typer.prompt("Password", hide_input=True, confirmation_prompt=True)
        )


if __name__ == "__main__":
    cli()
