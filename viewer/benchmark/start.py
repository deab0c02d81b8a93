"""Times each interface's start-up against a baseline that only starts its libraries."""

import statistics
import sys
import time
from collections import defaultdict
from urllib.request import urlopen

import typer

import assets
from viewer.benchmark import harness
from viewer.benchmark.harness import RETINALENS_COMMAND, time_command

MINIMAL_GRADIO_APP = "import gradio as gr; gr.Interface(str, 'text', 'text').launch(ssr_mode=False)"
SCAN_PATH = assets.DIRECTORY / "examples" / "synthetic.png"
BASELINES = {
    "analyze": "import",
    "page answers": "Gradio answers",
    "page is drawn": "Gradio is drawn",
}


def run_benchmark(rounds: int = 5) -> None:
    """Print the medians. The measurements are interleaved, each in a new process."""
    timings: dict[str, list[float]] = defaultdict(list)
    with harness.create_benchmark_directory() as directory, harness.launch_chromium() as browser:
        for _ in range(rounds):
            for name, arguments in (
                ("--help", (*RETINALENS_COMMAND, "--help")),
                ("import", (sys.executable, "-c", "import segmentation_models_pytorch")),
                (
                    "analyze",
                    (*RETINALENS_COMMAND, "analyze", SCAN_PATH, "--out", directory, "--no-figures"),
                ),
            ):
                timings[name].append(time_command(*arguments))
            for name, command, ready_selector in (
                ("Gradio", (sys.executable, "-c", MINIMAL_GRADIO_APP), "textarea"),
                ("page", RETINALENS_COMMAND, harness.PAGE_READY_SELECTOR),
            ):
                start_time = time.perf_counter()
                with harness.launch_server(*command) as (url, _):
                    urlopen(url).close()
                    timings[f"{name} answers"].append(time.perf_counter() - start_time)
                    page = harness.open_page(browser, url, ready_selector)
                    timings[f"{name} is drawn"].append(time.perf_counter() - start_time)
                    page.close()
    medians = {name: statistics.median(samples) for name, samples in timings.items()}
    print(f"--help: {medians['--help']:.2f} s")
    for name, baseline in BASELINES.items():
        ratio = medians[name] / medians[baseline]
        print(f"{name}: {medians[name]:.2f} s; {baseline}: {medians[baseline]:.2f} s; {ratio:.2f}x")


if __name__ == "__main__":
    typer.run(run_benchmark)
