"""Line wrapping of figure text."""

from viewer.figures.typography import measure_text_width, wrap_text


def test_lines_break_between_words_and_fit_the_width():
    text = "Most evidence for diabetic macular oedema lies in the inner nuclear layer."
    lines = wrap_text(text, max_width=1)
    assert " ".join(lines) == text
    assert max(map(measure_text_width, lines)) <= 1


def test_a_word_wider_than_the_line_is_split_without_loss():
    lines = wrap_text("W" * 90, max_width=1)
    assert "".join(lines).replace(" ", "") == "W" * 90
    assert max(map(measure_text_width, lines)) <= 1


def test_control_characters_become_spaces():
    assert wrap_text("left\x00eye\n", max_width=5) == ["left eye"]
