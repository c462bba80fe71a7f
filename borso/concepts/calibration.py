"""From SVM scores to probabilities, by two layers of logistic regression.

The first layer turns each concept's score into log-odds t. The second lets the others speak:

    z_k = a_k t_k - g_k log(e^-4 + sum_j rivalry_kj e^t_j) + sum_j p_jk log(1 + e^t_j) + b_k.

With g = 1 among rivals this is a softmax; with g = 0 and p = 0 the concepts are independent. The
held-out scores decide. Priors tie each concept's a and g to the others', so three examples suffice.

Curators tag only a share c of the true matches (Elkan and Noto's model), so with P = sigmoid(z) an
image is tagged yes with probability c P, and is silent with probability 1 - c P.
"""

from dataclasses import dataclass

import numpy as np

from borso.arrays import Floats
from borso.concepts.evidence import Evidence, Reals

_USUAL_PREVALENCE = 0.05
_FEWEST_UNTAGGED_MATCHES = 6  # or three tags would be thought to exhaust a small archive
_YES_PER_NO = 4  # up to this many yeses for each no are taken to be answers to suggestions
_PAIR_SPREAD = 0.6
_BIAS_SPREAD = 5.0
# A slope's median, and the spread of its logarithm: shared by the concepts, and for each one.
_SCORE_SLOPE = (2.0, 0.6, 0.25)
_OWN_SLOPE = (1.0, 0.4, 0.15)
_RIVAL_SLOPE = (0.2, 1.0, 0.3)


@dataclass(frozen=True)
class Calibration:
    """Every array is (concepts,) unless it says otherwise."""

    score_slopes: Reals
    score_biases: Reals
    rivalry: Reals
    """(concepts, concepts)"""
    slopes: Reals
    """(2, concepts): a and g."""
    pairs: Reals
    """(concepts, concepts)"""
    biases: Reals
    tagged_share: Reals
    """c"""

    def probabilities(self, scores: Floats) -> Reals:
        """(images, concepts), from scores of that shape."""
        odds = scores * self.score_slopes + self.score_biases
        own = (_own_and_rivals(odds, self.rivalry) * self.slopes[:, None]).sum(axis=0)
        return _sigmoid(own + _softplus(odds) @ self.pairs + self.biases)


def uncalibrated(concepts: int) -> Calibration:
    """Takes each score for log-odds as it is."""
    ones, zeros, square = np.ones(concepts), np.zeros(concepts), np.zeros((concepts, concepts))
    return Calibration(ones, zeros, square, np.stack([ones, zeros]), square, zeros, zeros)


def calibrate(scores: Floats, evidence: Evidence) -> Calibration:
    """Fit to held-out `scores`, (images, concepts)."""
    spreads = scores.std(axis=0, dtype=np.float64) + 1e-6
    # Scores are in margins, which are comparable, but a concept with few examples has small ones.
    spreads = spreads * np.sqrt(spreads.mean() / spreads).clip(1 / 1.3, 1.3)
    observed = _Observed.of(evidence)
    nothing = np.empty((len(scores), 0))
    first = _fit((scores / spreads)[None], [_SCORE_SLOPE], nothing, observed, -4.0)
    score_slopes = first.slopes[0] / spreads
    odds = scores * score_slopes + first.biases
    features = _own_and_rivals(odds, evidence.rivalry)
    second = _fit(features, [_OWN_SLOPE, _RIVAL_SLOPE], _softplus(odds), observed, odds.mean(0))
    return Calibration(score_slopes, first.biases, evidence.rivalry, **vars(second))


@dataclass(frozen=True)
class _Observed:
    yes: Reals
    """(images, concepts), counted in the archive's images, as are `no` and `silent`."""
    no: Reals
    silent: Reals
    volunteered: Reals
    """(concepts,): the yeses that tell of c. An answer to a suggestion tells only of P."""
    likely_log_share: Reals
    log_share_spread: Reals

    @classmethod
    def of(cls, evidence: Evidence) -> "_Observed":
        yes, no, silent = (
            (evidence.labels == label) * evidence.represents[:, None] for label in (1, -1, 0)
        )
        yeses, images = yes.sum(axis=0), evidence.represents.sum()
        volunteered = np.maximum(yeses - _YES_PER_NO * no.sum(axis=0), np.minimum(yeses, 3))
        looked_at = evidence.thoroughness * (evidence.represents @ evidence.tagged) / images
        looked_at *= volunteered / yeses
        matches = np.maximum(_USUAL_PREVALENCE * images, volunteered + _FEWEST_UNTAGGED_MATCHES)
        share = np.maximum(volunteered / matches, looked_at)
        return cls(yes, no, silent, volunteered, np.log(share), 0.85 - 0.8 * looked_at)


@dataclass(frozen=True)
class _Layer:
    slopes: Reals
    pairs: Reals
    biases: Reals
    tagged_share: Reals


def _fit(
    features: Reals,
    priors: list[tuple[float, float, float]],
    others: Reals,
    seen: _Observed,
    likely_bias: Reals | float,
) -> _Layer:
    """The most probable layer on (features, images, concepts) and `others`, (images, any).

    Each parameter is fitted as its distance from its prior, in spreads.
    """
    from scipy.optimize import Bounds, minimize

    count, _, concepts = features.shape
    medians, shared_spreads, own_spreads = np.transpose(priors)[:, :, None]
    feature_means, other_means = features.mean(axis=1), others.mean(axis=0)
    features, others = features - feature_means[:, None], others - other_means
    pair_spreads = _PAIR_SPREAD * (1 - np.eye(others.shape[1], concepts))
    ends = np.cumsum([concepts, concepts, count, count * concepts, pair_spreads.size])
    # L-BFGS needs like curvatures, and a parameter's grows with the yeses that bear on it.
    damping = 1 / np.sqrt(1 + seen.yes.sum(axis=0))
    units = np.concatenate(
        [
            damping / seen.log_share_spread.clip(0.3),
            damping / _BIAS_SPREAD,
            damping.mean() / np.sqrt(concepts) / shared_spreads.ravel() / 3,
            (damping / own_spreads / 3).ravel(),
            np.tile(damping / _PAIR_SPREAD, len(pair_spreads)),
        ]
    ).clip(max=1)

    def layer(distances: Reals) -> _Layer:
        share, bias, shared, own, pairs = np.split(distances, ends[:-1])
        stretch = shared_spreads * shared[:, None] + own_spreads * own.reshape(count, concepts)
        return _Layer(
            medians * np.exp(stretch.clip(max=10)),
            pair_spreads * pairs.reshape(pair_spreads.shape),
            likely_bias + _BIAS_SPREAD * bias,
            np.exp(seen.likely_log_share + seen.log_share_spread * share),
        )

    def loss_and_gradient(point: Reals) -> tuple[float, Reals]:
        distances = point * units
        trial = layer(distances)
        z = np.einsum("fik,fk->ik", features, trial.slopes) + others @ trial.pairs + trial.biases
        against = _softplus(z)
        chance = np.exp(z - against)
        unseen = 1 - trial.tagged_share * chance
        loss = (seen.yes * (against - z) + seen.no * against - seen.silent * np.log(unseen)).sum()
        loss += distances @ distances / 2 - seen.volunteered @ np.log(trial.tagged_share)
        missed = seen.silent * (1 / unseen - 1)
        by_z = seen.no * chance + (missed - seen.yes) * (1 - chance)
        by_stretch = np.einsum("fik,ik->fk", features, by_z) * trial.slopes
        gradient = [
            seen.log_share_spread * (missed.sum(axis=0) - seen.volunteered),
            _BIAS_SPREAD * by_z.sum(axis=0),
            (shared_spreads * by_stretch).sum(axis=1),
            (own_spreads * by_stretch).ravel(),
            (pair_spreads * (others.T @ by_z)).ravel(),
        ]
        return loss, (np.concatenate(gradient) + distances) * units

    highest = np.full(ends[-1], np.inf)
    highest[:concepts] = (np.log(0.999) - seen.likely_log_share) / seen.log_share_spread
    point = minimize(
        loss_and_gradient,
        np.minimum(highest / units, 0),
        jac=True,
        bounds=Bounds(-np.inf, highest / units),
        options={"maxiter": 100, "ftol": 1e-6},
    ).x
    best = layer(point * units)
    biases = best.biases - (best.slopes * feature_means).sum(axis=0) - other_means @ best.pairs
    return _Layer(best.slopes, best.pairs, biases, best.tagged_share)


def _own_and_rivals(odds: Reals, rivalry: Reals) -> Reals:
    return np.stack([odds, -np.log(np.exp(odds.clip(max=60)) @ rivalry + np.exp(-4))])


def _softplus(z: Reals) -> Reals:
    softened: Reals = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
    return softened


def _sigmoid(z: Reals) -> Reals:
    return np.exp(-_softplus(-z))
