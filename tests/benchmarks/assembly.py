"""Assembly benchmarks. Only the call is timed, with the bank already in memory."""

from dataclasses import replace
from functools import partial

import numpy as np

import design.assembly.milp  # noqa: F401  (so that loading the solver is not timed)
from design.assembly.candidates import CandidateItems
from design.assembly.constraints import Quota
from design.assembly.multiple_forms import assemble_parallel_forms
from design.assembly.single_form import AssemblyMethod, AssemblySpecification
from design.planning.plans import build_plan
from design.planning.target import Shape, Target
from itembank.irt.scale import Scale
from itembank.records import ItemRecord
from tests.benchmarks import files, peers
from tests.benchmarks.measuring import call_in_subprocess, time_call
from tests.benchmarks.rows import BenchmarkCheck, BenchmarkRow

QUOTAS = tuple(Quota(topic, 10, 10) for topic in files.TOPICS)


def time_maximin():
    """Run six banks and targets, and compare with the peer on the product's slowest case."""
    runs, bound_ratios = [], []
    for seed, sd in enumerate((2.0, 1.0, 1.5, 2.0, 2.5, 3.0)):
        specification = AssemblySpecification(
            build_plan(Target(0, sd), length=50), QUOTAS, AssemblyMethod.OPTIMAL
        )
        runs.append(
            (run := call_in_subprocess(_time_assembly, specification, 5000, seed), seed, sd)
        )
        differences = np.subtract.outer(np.linspace(-2 * sd, 2 * sd, 41), run.result)
        min_information = (0.25 / np.cosh(differences / 2) ** 2).sum(axis=1).min()
        bound = peers.solve_maximin(*files.simulate_bank(5000, seed), 2 * sd, False)
        bound_ratios.append(min_information / bound)
    cost, seed, sd = max(runs, key=lambda run: run[0].seconds)
    peer_cost = peers.call_peer(peers.time_milp_assembly, files.write_bank_file(seed), 2 * sd)
    label = "assemble 50 of 5,000, 5 quotas"
    peer = f"milp, stopped at {peers.MILP_SECONDS} s wall time"
    check = BenchmarkCheck(
        f"at least {min(bound_ratios):.2%} of the LP bound", bool(min(bound_ratios) >= 0.99)
    )
    yield BenchmarkRow(label, cost, peer, peer_cost, 20, check=check)


def time_other_specifications():
    fixed, normal = (build_plan(Target(0, 2, shape), length=50) for shape in Shape)
    shortest = AssemblySpecification(
        build_plan(Target(0, 2), sem=0.5), method=AssemblyMethod.OPTIMAL, target_sem=0.5
    )
    for name, specification, *arguments in (
        ("self-tailored", AssemblySpecification(build_plan(Target(0, 2), sem=0.5, segment=24))),
        ("match, 5 quotas", AssemblySpecification(fixed, QUOTAS)),
        ("match, passages of 5", AssemblySpecification(fixed), 5),
        ("optimal, normal target", AssemblySpecification(normal, QUOTAS, AssemblyMethod.OPTIMAL)),
        ("optimal, passages of 5", AssemblySpecification(fixed, (), AssemblyMethod.OPTIMAL), 5),
        ("optimal, shortest", shortest),
        ("3 parallel forms", AssemblySpecification(fixed, QUOTAS), 0, 3),
    ):
        yield BenchmarkRow(
            f"assemble from 20,000: {name}",
            call_in_subprocess(_time_assembly, specification, 20_000, 0, *arguments),
        )


def _time_assembly(specification, item_count, seed, passage_size=0, form_count=1):
    pairs = zip(*files.simulate_bank(item_count, seed), strict=True)
    items = [
        ItemRecord(f"I{n}", topic=str(topic), difficulty=difficulty)
        for n, (difficulty, topic) in enumerate(pairs)
    ]
    if passage_size:
        items = [replace(item, passage=f"P{n // passage_size}") for n, item in enumerate(items)]
    cost = time_call(
        partial(
            assemble_parallel_forms,
            CandidateItems.from_records(items),
            specification,
            Scale(),
            form_count,
        )
    )
    first = cost.result[0]
    return replace(cost, result=first.candidates.model.locations[first.printed_order])
