"""A program that embeds the engine, and prints its logging and warning configuration as JSON.

Usage: python -m tests.support.host_program PATH... < the JSON list of modules to import first
"""

import importlib
import json
import logging
import sys
import warnings

PROJECT_PACKAGES = {"__main__", "assets", "engine", "tests"}


def describe_logger(logger):
    return {
        "level": logger.level,
        "handlers": [[repr(handler), repr(handler.filters)] for handler in logger.handlers],
        "filters": repr(logger.filters),
        "propagate": logger.propagate,
        "disabled": logger.disabled,
    }


def capture_configuration():
    """Loggers with default settings are omitted, since creating one has no effect on the host."""
    default = describe_logger(logging.Logger("default"))
    loggers = {
        name: describe_logger(logger)
        for name, logger in {"": logging.root, **logging.root.manager.loggerDict}.items()
        if isinstance(logger, logging.Logger)
    }
    return {
        "loggers": {name: state for name, state in loggers.items() if state != default},
        "disabled_level": logging.root.manager.disable,
        "warning_filters": [repr(entry) for entry in warnings.filters],
        "warning_handler": repr(warnings.showwarning),
    }


def list_library_modules():
    return [
        name
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in PROJECT_PACKAGES
        and getattr(getattr(module, "__spec__", None), "name", None) == name
    ]


def main():
    for name in json.load(sys.stdin):
        importlib.import_module(name)
    before = capture_configuration()
    case = importlib.import_module("engine").read_case(sys.argv[1:])
    report = {
        "before": before,
        "after": capture_configuration(),
        "scan_count": len(case.scans),
        "libraries": list_library_modules(),
    }
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main()
