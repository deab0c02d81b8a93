"""Removal of the server's directories from error messages."""

import pytest

from viewer.server.redaction import redact_paths


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("/srv/my cases/a.png: DR/AMD or / none", "a.png: DR/AMD or / none"),
        ("Errno 13: '/srv/a/b' and C:\\My data\\c.png", "Errno 13: 'b' and c.png"),
        ("/a/b.dcm: another than /a/c.dcm. Retry.", "b.dcm: another than c.dcm. Retry."),
    ],
)
def test_redaction_keeps_only_file_names(message, expected):
    assert redact_paths(message) == expected
