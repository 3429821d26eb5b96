"""The rows of the benchmark table, and their goals."""

from dataclasses import dataclass

from tests.benchmarks.measuring import Cost

MAX_MEGABYTES = 500
MAX_LINEAR_RATIO = 11  # for ten times the input, allowing 10% for noise
HEADINGS = ("job", "ours", "beside", "its time", "ratio", "goal", "met", "MB", "checked")
_LINE = "{:46} {:>9}  {:32} {:>9}  {:>15}  {:>7}  {:3} {:>5}  {}"


@dataclass(frozen=True)
class BenchmarkCheck:
    """A condition that must hold in addition to the time goal."""

    message: str = ""
    is_satisfied: bool = True

    def __and__(self, other):
        return BenchmarkCheck(
            "; ".join(filter(None, (self.message, other.message))),
            self.is_satisfied and other.is_satisfied,
        )


@dataclass(frozen=True)
class BenchmarkRow:
    label: str
    cost: Cost
    baseline_label: str = ""
    baseline_cost: Cost | None = None
    min_speedup: float | None = None  # a row has at most one of these two goals
    max_time_ratio: float | None = None
    check: BenchmarkCheck = BenchmarkCheck()

    @property
    def time_ratio(self):
        return self.cost.seconds / self.baseline_cost.seconds

    @property
    def is_goal_met(self):
        """None if the row has no time goal and its check is satisfied."""
        if self.max_time_ratio:
            return self.check.is_satisfied and self.time_ratio < self.max_time_ratio
        if self.min_speedup:
            return self.check.is_satisfied and self.time_ratio <= 1 / self.min_speedup
        return None if self.check.is_satisfied else False

    def __str__(self):
        ratio = goal = ""
        if self.max_time_ratio:
            ratio, goal = f"{self.time_ratio:.1f}× as long", f"< {self.max_time_ratio}×"
        elif self.baseline_cost:
            ratio = f"{1 / self.time_ratio:,.1f}× as fast"
            goal = f"≥ {self.min_speedup}×" if self.min_speedup else ""
        met = {True: "yes", False: "NO", None: ""}[self.is_goal_met]
        times = (
            _format_time(self.cost),
            self.baseline_label,
            _format_time(self.baseline_cost) if self.baseline_cost else "",
        )
        return format_line(
            self.label, *times, ratio, goal, met, f"{self.cost.megabytes:.0f}", self.check.message
        )


def format_line(*cells):
    return _LINE.format(*cells).rstrip()


def check_tolerance(max_error, tolerance, reference):
    return BenchmarkCheck(f"within {max_error:.1g} of {reference}", bool(max_error <= tolerance))


def check_memory(cost):
    fits = cost.megabytes <= MAX_MEGABYTES
    return BenchmarkCheck("" if fits else f"over {MAX_MEGABYTES} MB", fits)


def _format_time(cost):
    return f"{cost.seconds:.2f} s " if cost.seconds >= 1 else f"{1000 * cost.seconds:.2f} ms"
