"""Formatting of probabilities, findings and messages."""

from viewer.presentation.text import collapse_duplicates, format_probability, get_wording


def test_a_probability_is_never_shown_as_certain():
    assert list(map(format_probability, (0.001, 0.5, 0.999))) == ["<1%", "50%", ">99%"]


def test_a_finding_without_wording_is_titled_from_its_name():
    assert get_wording("findings", "central_serous")["title"] == "Central serous"


def test_a_repeated_message_is_listed_once_with_its_count():
    assert collapse_duplicates(["Blank.", "Empty.", "Blank."]) == ["Blank. (2 times)", "Empty."]
