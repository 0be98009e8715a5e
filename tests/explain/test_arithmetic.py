"""Arithmetic as a student types it."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rltui.errors import RltuiError
from rltui.settings.arithmetic import MAX_LENGTH, evaluate


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-1 + 0.9*(-2.5)", -3.25),
        ("−1 + 0.9 × −2.5", -3.25),
        ("4 + 0.5[2 + 0.9·10 - 4]", 7.5),
        ("1 - 2 - 3", -4),
        ("8/4/2", 1),
        ("-2^2", -4),
        ("2**3**2", 512),
        ("0.9² x 10", 8.1),
        ("2^-1 + .5e1", 5.5),
    ],
)
def test_precedence_and_the_signs_that_the_screen_prints(text, value):
    assert evaluate(text) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "a number is missing"),
        ("1 2", "'2' does not belong"),
        ("0,5", "',' does not belong"),
        ("abs(-1)", "'a' does not belong"),
        ("(1 + 2", "not closed"),
        ("1/0", "divides by zero"),
        ("9^9^9", "too large"),
        ("(-8)^0.5", "not a real number"),
        ("(" * MAX_LENGTH, "a number is missing"),
        ("1" + "+1" * MAX_LENGTH, "too long"),
    ],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(RltuiError, match=words):
        evaluate(text)


def _joined(parts):
    return st.builds("{} {} {}".format, parts, st.sampled_from("+-*"), parts) | parts.map("({})".format)


@settings(derandomize=True, max_examples=150)
@given(st.recursive(st.integers(-20, 20).map(str), _joined, max_leaves=8))
def test_it_agrees_with_python(text):
    assert evaluate(text) == eval(text)


@settings(derandomize=True, max_examples=300)
@given(st.text("0123456789.e+-*/^()×−² a٣", max_size=12))
def test_any_text_is_a_finite_number_or_is_refused(text):
    try:
        assert math.isfinite(evaluate(text))
    except RltuiError as error:
        assert str(error)
