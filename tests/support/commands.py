"""Run the command line in the test process."""

from typer.testing import CliRunner

from app import cli


def run_cli(*arguments):
    """Run `retinalens` with `arguments` and return Typer's result. Exceptions propagate."""
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
