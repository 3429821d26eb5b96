"""Schemathesis hooks that substitute valid ids and values, so most requests pass validation."""

import random

import schemathesis

ID_FIELDS = ("bank", "design", "booklet", "school_class", "sitting", "pupil")
TYPICAL_VALUES = {"mean": 0, "sd": 5, "length": 20, "easiest": 1, "hardest": 24, "score": 9}
rng = random.Random(1)


def substitute_valid_values(value):
    if isinstance(value, list):
        for element in value:
            substitute_valid_values(element)
    if isinstance(value, dict):
        for name, child in value.items():
            if (name in ID_FIELDS or name.endswith("_id")) and rng.random() < 0.9:
                value[name] = 1
            elif name in TYPICAL_VALUES and rng.random() < 0.7:
                value[name] = TYPICAL_VALUES[name]
            else:
                substitute_valid_values(child)


@schemathesis.hook
def before_call(context, case, kwargs):
    substitute_valid_values([case.path_parameters, case.body])
