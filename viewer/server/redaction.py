"""Remove the server's directories from text that a browser receives."""

import re

# The directories of an absolute path, whose names may hold spaces. ": " or a new path ends it.
DIRECTORY_PREFIX = re.compile(
    r"""(?<![^\s'"(])(?:[A-Za-z]:)?[\\/](?! )"""
    r"""(?:(?:(?!: |[ '](?:[A-Za-z]:)?[\\/])[^\\/\n])*[\\/])+"""
)


def redact_paths(message: str) -> str:
    """Shorten each absolute path in `message` to its last component."""
    return DIRECTORY_PREFIX.sub("", message)
