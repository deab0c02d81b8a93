"""Reducing the scores of a volume's slices to one score."""

from hypothesis import given
from hypothesis import strategies as st

from engine.volume import count_agreeing_slices, find_deciding_index


@given(st.lists(st.floats(0, 1), min_size=2, max_size=200))
def test_a_volumes_score_is_the_highest_minimum_of_any_window_of_adjacent_slices(scores):
    window_size = count_agreeing_slices(len(scores))
    starts = range(len(scores) - window_size + 1)
    assert window_size >= 2
    expected = max(min(scores[start : start + window_size]) for start in starts)
    assert scores[find_deciding_index(scores)] == expected
