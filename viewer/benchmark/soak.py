"""Measures the server's memory and disk use over many analyses."""

import json
import secrets
import subprocess
from pathlib import Path
from urllib.request import Request, urlopen

import typer

from viewer.benchmark.harness import RETINALENS_COMMAND, create_benchmark_directory, launch_server

ANALYSES_PER_SESSION = 5
REPORT_COUNT = 5


def _describe_usage(process_id: int, temporary_directory: Path, audit_log_path: Path) -> str:
    rss_kilobytes = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process_id)]))
    file_count = sum(path.is_file() for path in temporary_directory.rglob("*"))
    log_bytes = audit_log_path.stat().st_size
    return f"{rss_kilobytes >> 10} MB; {file_count} files left; log {log_bytes >> 10} kB"


def run_benchmark(scan: Path, analyses: int = 1000, leave: bool = True) -> None:
    """Upload SCAN repeatedly. With --no-leave, sessions are abandoned instead of closed."""
    manifest = json.dumps({"files": [[scan.name, scan.stat().st_size]]})
    body = f"{manifest}\n".encode() + scan.read_bytes()
    with create_benchmark_directory() as directory:
        (temporary_directory := directory / "temporary").mkdir()
        with launch_server(*RETINALENS_COMMAND, TMPDIR=str(temporary_directory)) as (
            url,
            process_id,
        ):
            api_url = f"{url}/retinalens/api"
            for completed in range(1, analyses + 1):
                if completed % ANALYSES_PER_SESSION == 1:
                    headers = {"X-Session-Id": secrets.token_hex(16)}
                with urlopen(Request(f"{api_url}/cases/upload", body, headers)) as response:
                    if json.load(response)["kind"] != "case":
                        raise typer.BadParameter("SCAN must be one image that can be analysed.")
                if leave and completed % ANALYSES_PER_SESSION == 0:
                    urlopen(Request(f"{api_url}/session/close", b"", headers)).close()
                if completed % max(analyses // REPORT_COUNT, 1) == 0:
                    usage = _describe_usage(
                        process_id, temporary_directory, directory / "audit.sqlite"
                    )
                    print(f"{completed}: {usage}")


if __name__ == "__main__":
    typer.run(run_benchmark)
