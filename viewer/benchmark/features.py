"""Each feature through the page, the command line and Python, on the cases that it is given."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import typer
from playwright.sync_api import Page

from engine import analyze, read_case
from engine.models import loaded_hms, loaded_sail, loaded_slots
from viewer import load, save
from viewer.benchmark import driving
from viewer.benchmark.driving import RETINALENS, run, seconds, shown
from viewer.figures.recipe import Recipe, View
from viewer.results.figure_export import export

SENT = "performance.getEntriesByType('resource').findLast((r) => /ask.open/.test(r.name))"
SCRUB = """async (steps) => {
  const start = await new Promise(requestAnimationFrame);
  let end;
  for (let i = 0; i < 2 * steps; i++) {
    const key = i < steps ? "ArrowRight" : "ArrowLeft";
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    end = await new Promise(requestAnimationFrame);
  }
  return 2000 * steps / (end - start);
}"""

Timed = Iterator[tuple[str, float]]


def _python(case: Path, out: Path) -> Timed:
    analyses = []
    yield "read and analyse", seconds(lambda: analyses.append(analyze(read_case(case))))
    yield "save", seconds(partial(save, analyses[0], out, figures=False))
    yield "load", seconds(partial(load, out))
    yield "report", seconds(partial(export, Recipe(kind="report", cases=(View(),)), out))


def _command(case: Path, out: Path) -> Timed:
    yield "analyze, with its figure", run(*RETINALENS, "analyze", case, "--out", out)
    (out / "recipe.json").write_text(Recipe(kind="report", cases=(View(),)).model_dump_json())
    yield "figure", run(*RETINALENS, "figure", out / "recipe.json")


def _page(page: Page, case: Path) -> Timed:
    def click(button: str, result: str) -> None:
        page.locator(button).evaluate("(button) => button.click()")
        shown(page, result)

    yield "drop to paint", seconds(partial(driving.drop, page, case))
    print(f"{case.name}: {page.evaluate(SENT + '.transferSize') / 1000:.0f} kB sent")
    if page.locator("#strip").is_visible():
        steps = int(page.locator("#strip canvas").get_attribute("aria-valuemax") or 0) // 2
        print(f"{case.name}: scrubs at {page.evaluate(SCRUB, steps):.0f} frames a second")
    if page.locator("#more").is_visible():
        page.locator("#more").evaluate("(details) => details.open = true")
        yield "another CAM", seconds(partial(click, "#run-cam", "#run-cam:enabled"))
        yield "curves", seconds(partial(click, "#run-curves", "#run-curves:enabled"))
    yield "figure's preview", seconds(partial(click, "#open-figure", "#figure-preview img"))
    yield "figure's zip", seconds(partial(click, "#figure-download", "#figure-download:enabled"))
    page.locator("#figure-close").click()


def main(cases: list[Path]) -> None:
    """Print the times of CASES, each a file or a folder, worst first. Only the command is cold."""
    rows = []
    with (
        driving.scratch() as out,
        driving.chromium() as browser,
        driving.server(*RETINALENS) as (url, _),
    ):
        for model in (loaded_sail(), loaded_hms(), loaded_slots()):
            model.warm_up()
        page = driving.open_page(browser, url)
        page.wait_for_timeout(3000)  # the server warms up too
        for case in cases:
            for interface, timed in (
                ("Python", _python(case, out)),
                ("command", _command(case, out)),
                ("page", _page(page, case)),
            ):
                rows += [(taken, interface, feature, case.name) for feature, taken in timed]
    for taken, *what in sorted(rows, reverse=True):
        print(f"{taken:6.2f} s  {', '.join(what)}")


if __name__ == "__main__":
    typer.run(main)
