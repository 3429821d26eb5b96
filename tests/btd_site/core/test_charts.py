import pytest

from btd_site.core.charts.axis import Axis


@pytest.mark.parametrize("values", [[500], [500, 500], [500, 500.00001]])
def test_nearly_equal_values_are_centred_with_short_tick_labels(values):
    axis = Axis.from_values(values, 0, 100)
    assert all(35 < axis.to_clamped_coordinate(value) < 65 for value in values)
    assert "500.0" in [tick.label for tick in axis.ticks]
