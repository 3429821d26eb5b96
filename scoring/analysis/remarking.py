"""Re-marking of returns after a key correction."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from scoring.analysis.mark_scheme import MarkScheme, read_answer
from scoring.analysis.observations import Observation


def find_corrected_positions(old_keys: Sequence[object], new_keys: Sequence[object]) -> list[int]:
    pairs = enumerate(zip(old_keys, new_keys, strict=True), 1)
    return [position for position, (old, new) in pairs if old != new]


def remark_observation(
    scheme: MarkScheme,
    observation: Observation,
    corrected: Collection[int],
    recheck: Collection[int] = (),
) -> tuple[Observation, list[int]]:
    """Return `observation` marked by `scheme`, and the positions that need manual re-marking."""
    pending = set(recheck)
    for position in corrected:
        if position not in observation.attempted_positions:
            continue
        index = observation.attempted_positions.index(position)
        answer = observation.answers[index] if observation.answers else None
        if answer is None or not observation.item_scores:
            pending.add(position)
            continue
        scores = list(observation.item_scores)
        scores[index] = max(read_answer(scheme.items[position - 1], answer)[0] or 0, 0)
        observation = replace(observation, item_scores=scores, score=sum(scores))
    return observation, sorted(pending)


def get_pending_positions(
    before: Observation, after: Observation, recheck: Collection[int]
) -> list[int]:
    """Return the positions in `recheck` that the edit from `before` to `after` did not re-mark.

    A position is re-marked if `after` has its answer or a different mark. Where either observation
    has only totals, a different score re-marks every position.
    """

    def is_pending(position: int) -> bool:
        if position not in after.attempted_positions:
            return False
        index = after.attempted_positions.index(position)
        if after.answers and after.answers[index] is not None:
            return False
        if before.item_scores and after.item_scores:
            old_index = before.attempted_positions.index(position)
            return before.item_scores[old_index] == after.item_scores[index]
        return before.score == after.score

    return list(filter(is_pending, recheck)) if before.pool_id == after.pool_id else []
