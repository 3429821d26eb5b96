from itembank.models.banks import Bank, Image, Item, ItemContent, ItemVersion
from itembank.models.calibrations import Calibration, Parameters
from itembank.models.runs import CalibrationRun, CountedSource, RunFile
from itembank.models.uploads import Upload

__all__ = [
    "Bank",
    "Calibration",
    "CalibrationRun",
    "CountedSource",
    "Image",
    "Item",
    "ItemContent",
    "ItemVersion",
    "Parameters",
    "RunFile",
    "Upload",
]
