from contextlib import contextmanager
from unittest.mock import ANY

import pytest

from btd_site.core.exceptions import InputError


@contextmanager
def raises_input_error(code, *values, field=ANY):
    """Expect an InputError with this `code` and `field`, whose message contains all `values`."""
    with pytest.raises(InputError) as raised:
        yield raised
    error = raised.value
    assert (error.code, error.field) == (code, field), (error.code, error.field, str(error))
    for value in values:
        assert str(value) in str(error), str(error)
