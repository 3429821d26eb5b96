from scoring.models.levels import Level
from scoring.models.onscreen import ScreenTest, TestAttempt
from scoring.models.pupils import Pupil, SchoolClass
from scoring.models.returns import Return, ReturnRevision
from scoring.models.sittings import Sitting

__all__ = [
    "Level",
    "Pupil",
    "Return",
    "ReturnRevision",
    "SchoolClass",
    "ScreenTest",
    "Sitting",
    "TestAttempt",
]
