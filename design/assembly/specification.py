"""The specification that the wizard, the API and the command build, and its assembly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import itemgetter

from btd_site.core.exceptions import InputError
from btd_site.core.i18n import gettext as _
from design.assembly import multiple_forms
from design.assembly.candidates import CandidateItems
from design.assembly.constraints import Constraint, Exclude
from design.assembly.multiple_forms import Pins, assemble_linked_series, assemble_parallel_forms
from design.assembly.revision import Codes, revise_tests
from design.assembly.single_form import Assembly, AssemblyMethod, AssemblySpecification
from design.assembly.trials import compute_trial_positions
from design.planning.groups import MAX_GROUPS, Group
from design.planning.plans import Precision
from design.planning.target import validate_range
from itembank.irt.scale import Scale
from itembank.records import ItemRecord


@dataclass(frozen=True)
class DesignSpecification:
    """All values are in logits, and items are identified by their codes."""

    groups: Sequence[Group]
    precision: Precision
    scale: Scale  # for the values in messages
    constraints: tuple[Constraint, ...] = ()
    method: AssemblyMethod = AssemblyMethod.MATCH
    pass_mark: float | None = None
    mix_topics: bool = True
    whole_passages: bool = True
    form_count: int = 1  # parallel forms, for one group
    overlap: int = 0  # items in every form, or that each group's test shares with the next
    trial_items: Sequence[ItemRecord] = ()
    pins: Pins = ()  # items for one of the tests; a constraint holds in all
    previous: tuple[Codes, ...] = ()  # per test: items to retain wherever the constraints permit

    def __post_init__(self) -> None:
        validate_range("pass_mark", _("The pass mark"), self.pass_mark or 0, self.scale)


@dataclass(frozen=True)
class NamedTest:
    name: str  # of its group or form; empty if it is the only one
    assembly: Assembly
    trials: list[tuple[ItemRecord, int]]  # (trial item, preceding position), in printed order

    @property
    def items(self) -> list[ItemRecord]:
        """In booklet order."""
        return [self.assembly.candidates.items[index] for index in self.assembly.printed_order]


def assemble_forms(spec: DesignSpecification, candidates: CandidateItems) -> list[NamedTest]:
    """Return one test per group, or the parallel forms of a single group."""
    groups = sorted(spec.groups, key=lambda group: group.target.mean)
    trials = spec.trial_items
    if not 1 <= len(groups) <= MAX_GROUPS:
        message = _("Describe 1 to {maximum} groups; got {count}.")
        message = message.format(maximum=MAX_GROUPS, count=len(groups))
        raise InputError(message, "groups", code="group_count_out_of_range")
    if len(groups) > 1 and spec.form_count != 1:
        message = _("Make parallel forms for one group at a time.")
        raise InputError(message, "forms", code="forms_require_one_group")
    precision = replace(spec.precision, bank=candidates.model)
    method = spec.method if candidates.model.supports_uniform_design else AssemblyMethod.OPTIMAL
    # Trial items and their enemies are excluded from the scored items.
    excluded_codes = tuple(code for trial in trials for code in (trial.code, *trial.enemies))
    form_specs = tuple(
        AssemblySpecification(
            replace(precision.build_plan(group.target), pass_mark=spec.pass_mark),
            (*spec.constraints, *[Exclude(excluded_codes)] * bool(excluded_codes)),
            method,
            precision.sem if method is AssemblyMethod.OPTIMAL else None,
            spec.mix_topics,
            spec.whole_passages,
        )
        for group in groups
    )
    options = spec.scale, spec.form_count, spec.overlap, spec.pins, spec.previous
    tests = _assemble_cached(candidates, form_specs, *options)
    names = [group.name for group in groups] if len(groups) > 1 else [""]
    if spec.form_count > 1:
        names = [multiple_forms.format_form_name(index) for index in range(len(tests))]
    return [_insert_trials(name, test, trials) for name, test in zip(names, tests, strict=True)]


@lru_cache(maxsize=16)
def _assemble_cached(
    candidates: CandidateItems,
    specs: tuple[AssemblySpecification, ...],
    scale: Scale,
    form_count: int,
    overlap: int,
    pins: Pins,
    previous: tuple[Codes, ...],
) -> list[Assembly]:
    if previous:
        pinned = multiple_forms.group_pins_by_test(candidates, pins, len(previous))
        if tests := revise_tests(candidates, specs * form_count, scale, previous, pinned, overlap):
            return tests
    if len(specs) > 1:
        return assemble_linked_series(candidates, specs, scale, overlap, pins)
    return assemble_parallel_forms(candidates, specs[0], scale, form_count, overlap, pins)


def _insert_trials(name: str, assembly: Assembly, trials: Sequence[ItemRecord]) -> NamedTest:
    test = NamedTest(name, assembly, [])
    positions = compute_trial_positions(trials, test.items, assembly.difficulties)
    return replace(test, trials=sorted(zip(trials, positions, strict=True), key=itemgetter(1)))
