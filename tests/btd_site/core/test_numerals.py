import pytest

from btd_site.core.numerals import format_number, is_number, parse_integer, parse_number


@pytest.mark.parametrize("text", ["-1.5", "-1,5", "−1.5", " –1,50 ", "-.15e1"])
def test_parse_number_accepts_locale_variants(text):
    assert parse_number(text) == -1.5


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "1_0", "1,234.5", "1 2", "5%"])
def test_is_number_rejects_invalid_text(text):
    assert not is_number(text)


def test_parse_integer_accepts_only_a_zero_fraction():
    assert parse_integer("12.0") == 12
    with pytest.raises(ValueError, match=r"12\.5"):
        parse_integer("12.5")


def test_format_number_uses_unicode_minus_and_no_negative_zero():
    assert (format_number(-1.26, 1), format_number(-0.01, 1)) == ("−1.3", "0.0")
