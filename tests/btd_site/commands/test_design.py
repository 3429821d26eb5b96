import json
import subprocess
import sys

import pytest
from pytest import approx

EXAMPLE_1 = ["design", "--mean", "0", "--sd", "2", "--shape", "interval", "--unit", "logit"]


def test_example_1(btd):
    design = json.loads(btd(*EXAMPLE_1, "--sem", "0,5").out)

    assert (design["height"], design["length"], len(design["difficulties"])) == (0, 54, 54)
    assert (design["width"], design["error_coefficient"]) == approx((11.01, 13.46), abs=0.005)


def test_input_and_output_default_to_brytes(btd):
    design = json.loads(btd("design", "--mean", "-10", "--sd", "9.1024", "--length", "54").out)

    assert (design["height"], design["width"]) == approx((-10, 11.01 * 4.5512), abs=0.03)
    assert design["sem"] == approx(4.5512 * (13.46 / 54) ** 0.5, abs=0.001)


def test_segment_option_outputs_stopping_rule(btd):
    design = json.loads(btd(*EXAMPLE_1, "--sem", "0.5", "--segment", "24").out)

    assert (design["segment"], design["crosses"]) == (24, 7)


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (["--sem", "nan"], None, "--sem"),
        (["--sem", "0"], "sem_out_of_range", "SEM"),
        (["--length", "1000000"], "item_count_out_of_range", "length"),
        (["--sem", "0.5", "--sd", "-1"], "sd_out_of_range", "sd"),
        (["--sem", "0.5", "--segment", "12"], "segment_too_short", "17"),
        ([], None, "--sem"),
    ],
)
def test_invalid_input_reports_cause(btd, options, code, cause):
    outcome = btd(*EXAMPLE_1, *options)
    assert outcome.error_code == code  # None if argparse rejects it

    assert outcome.exit_code in (1, 2)
    assert cause in outcome.err.splitlines()[-1]
    assert not outcome.out


def test_command_imports_neither_django_nor_scipy():
    script = "import sys, btd_site.cli; btd_site.cli.main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, *EXAMPLE_1, "--sem", "1"]
    loaded = subprocess.check_output(command, text=True).split()

    assert not {"django", "scipy"} & set(loaded)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--sem", "50"], "from 0.05 to 45.51 brytes; got 50."),
        (["--sd", "40"], "from 0 to 36.4 brytes; got 40."),
        (["--mean", "500"], "from -182.04 to 182.04 brytes; got 500."),
        (["--sem", "11", "--unit", "logit"], "from 0.01 to 10 logits; got 11."),
    ],
)
def test_range_error_uses_input_unit(btd, options, expected):
    assert expected in btd("design", "--mean", "0", "--sd", "2", "--sem", "2", *options).err
