"""Runs the product from outside: as a command, or as a server with a browser."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

RETINALENS_COMMAND = (sys.executable, "-m", "app")
AWAIT_PAINT_SCRIPT = (
    "new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))"
)
PAGE_READY_SELECTOR = "#examples button"


def measure_seconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def time_command(*command: object) -> float:
    arguments = list(map(str, command))
    return measure_seconds(lambda: subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL))


@contextmanager
def create_benchmark_directory() -> Iterator[Path]:
    """Yield a temporary directory, and point RETINALENS_AUDIT into it."""
    with tempfile.TemporaryDirectory() as directory:
        os.environ["RETINALENS_AUDIT"] = str(Path(directory) / "audit.sqlite")
        yield Path(directory)


@contextmanager
def launch_server(*command: str, **environment: str) -> Iterator[tuple[str, int]]:
    """Yield a Gradio application's URL and process id, once it accepts connections."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
    environment |= {"GRADIO_SERVER_PORT": str(address[1]), "GRADIO_ANALYTICS_ENABLED": "False"}
    with subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL
    ) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.02)
            yield f"http://127.0.0.1:{address[1]}", process.pid
        finally:
            process.terminate()


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def open_page(browser: Browser, url: str, ready_selector: str = PAGE_READY_SELECTOR) -> Page:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(300_000)
    page.goto(url, wait_until="commit")
    wait_until_painted(page, ready_selector)
    return page


def wait_until_painted(page: Page, selector: str) -> None:
    page.wait_for_function("(css) => document.querySelector(css)?.checkVisibility()", arg=selector)
    page.evaluate(AWAIT_PAINT_SCRIPT)


def upload_case(page: Page, path: Path) -> None:
    page.set_input_files("#folder" if path.is_dir() else "#files", path)
    wait_until_painted(page, "#advice")
