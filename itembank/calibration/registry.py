"""The calibrators by model name. Each is imported on first use, because scipy loads slowly."""

from collections.abc import Callable

from itembank.calibration.base import Calibrator
lazy from itembank.calibration.graded import GradedCalibrator
lazy from itembank.calibration.rasch import RaschCalibrator

CALIBRATORS: dict[str, Callable[[], Calibrator]] = {
    "rasch": lambda: RaschCalibrator(),
    "graded": lambda: GradedCalibrator(),
}


def build_calibrator(model_name: str) -> Calibrator:
    return CALIBRATORS[model_name]()
