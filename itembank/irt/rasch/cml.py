"""The conditional likelihood: each person's responses, given that person's score.

The symmetric function γ_r is, up to a known factor, the probability of score r at any ability.
That probability is a coefficient of the polynomial Π(1 − p + p·z), which a discrete Fourier sum
over z on the unit circle extracts. An ability near the score's ML estimate keeps the probability
large, so that nothing overflows or cancels. Every sum over items is then a matrix product, and a
thousand different booklets cost little more than one.
"""

import numpy as np

from itembank.irt.base import Floats, Integers
from itembank.irt.rasch.information import ItemSums, LikelihoodDerivatives
from itembank.irt.rasch.sufficient_statistics import Cases

# Both in units of √n / 2, the maximum SD of a score on n items. The score lies
# within 4 of its mean at the nearest ability, so the nearest score aliased with it lies
# 8 away, where by Hoeffding's inequality the probability is under e^−32.
ABILITY_SPACING = 8
CIRCLE_POINTS = 12
MAX_EXPONENT = 40  # terms below e^−40 are omitted


class ConditionalLikelihood:
    def __init__(self, cases: Cases, correct_totals: Integers) -> None:
        # A zero or perfect score has only one pattern, so it carries no information.
        is_perfect = cases.scores == cases.lengths
        self.blocks = cases.split_blocks(np.flatnonzero((cases.scores > 0) & ~is_perfect))
        self.correct_totals = correct_totals - cases.counts[is_perfect] @ cases.taken[is_perfect]
        self.max_length = int(cases.lengths.max())
        self.max_score_sd = np.sqrt(self.max_length) / 2
        # An odd number of points keeps z off −1, where a factor can be zero.
        point_count = min(self.max_length + 1, int(CIRCLE_POINTS * self.max_score_sd)) | 1
        self.angles = 2 * np.pi * np.arange(point_count // 2 + 1) / point_count
        self.weights = np.where(self.angles > 0, 2.0, 1.0) / point_count  # 2 for the conjugate
        self.cosines, self.sines = np.cos(self.angles), np.sin(self.angles)

    def __call__(self, difficulties: Floats) -> LikelihoodDerivatives:
        spacing = ABILITY_SPACING / self.max_score_sd
        margin = np.log(self.max_length)
        low, high = difficulties.min() - margin, difficulties.max() + margin
        abilities = np.arange(low, high + spacing, spacing)
        logits = np.subtract.outer(abilities, difficulties)
        log_norms = np.logaddexp(0, logits)  # (abilities, items)
        success = np.exp(logits - log_norms)
        sums = ItemSums(len(difficulties))
        log_likelihood = -float(self.correct_totals @ difficulties)
        for block in self.blocks:
            columns, scores, taken = block.columns, block.scores, block.taken.astype(float)
            log_factors = taken @ log_norms[:, columns].T - scores[:, None] * abilities
            nearest = log_factors.argmin(axis=1)
            score_probabilities, probabilities = np.empty(len(taken)), np.empty_like(taken)
            for node in np.bincount(nearest).nonzero()[0]:
                rows = (nearest == node).nonzero()[0]
                score_probabilities[rows], probabilities[rows] = self._compute_conditionals(
                    success[node].take(columns), taken.take(rows, axis=0), scores.take(rows)
                )
            log_gammas = log_factors.min(axis=1) + np.log(score_probabilities)
            log_likelihood -= float(block.counts @ log_gammas)
            sums.add_block(block, taken, probabilities * taken)
        information = sums.compute_covariances(difficulties)
        # Given the score, the items' scores have a fixed sum, so each row sums to zero.
        np.fill_diagonal(information, -information.sum(axis=1))
        gradient = sums.expected_totals - self.correct_totals
        return LikelihoodDerivatives(log_likelihood, gradient, information)

    def _compute_conditionals(
        self, success: Floats, taken: Floats, scores: Integers
    ) -> tuple[Floats, Floats]:
        """Return P(score) for each case, and P(item correct | score) for each case and item."""
        angle_count, failure = len(self.angles), 1 - success
        if self.max_length > 2 * MAX_EXPONENT:  # a term is at most exp(−variance·(1 − cos angle))
            min_variance = (taken @ (success * failure)).min()
            angle_count = int(np.count_nonzero(min_variance * (1 - self.cosines) < MAX_EXPONENT))
        # The factors 1 − p + p·z = x + iy, of shape (items, angles)
        p = success[:, None]
        x, y = failure[:, None] + p * self.cosines[:angle_count], p * self.sines[:angle_count]
        squares = x * x + y * y
        moduli = np.exp(taken @ np.log(squares) / 2) * self.weights[:angle_count]
        phases = taken @ np.arctan2(y, x) - scores[:, None] * self.angles[:angle_count]
        # One tangent of the half angle costs far less than a cosine and a sine.
        tangents = np.tan(phases / 2)
        doubled = 2 * moduli / (1 + tangents * tangents)
        real, imaginary = doubled - moduli, doubled * tangents
        score_probabilities = real.sum(axis=1)
        # Replacing an item's factor by 1 − p gives P(item incorrect, score).
        failures = (real @ (x / squares).T + imaginary @ (y / squares).T) * failure
        return score_probabilities, 1 - failures / score_probabilities[:, None]
