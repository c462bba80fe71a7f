"""Linear SVMs by stochastic gradient descent, as in Grana et al., many in one pass.

At visit t = 1, 2, ... to an example x with label y and weight c, the step s is 1 / (1 + lambda t):

    w <- (1 - lambda s) w,  and where y (w'x + b) was below 1 also  w += s c y x,  b += s c y.

The shrinking factors telescope, so w = s v, where v is the plain sum of c y x over the visits that
fell inside the margin. A block of visits then needs only the products of its examples with v and
with each other: matrix products, for all SVMs at once. The result is the mean of (w, b) over
the visits: another sum of examples, whose coefficients are known as soon as a visit is made.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from borso.arrays import Floats
from borso.concepts.examples import Examples, Rows

EPOCHS = 30
_FEW_COLUMNS = 32
_TILE = 1024  # values of v that stay in the first-level cache while a block is added to them


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    """(columns, count); `Examples.combine` makes the weights of them."""
    biases: Floats
    """(columns,)"""


def visiting_order(rows: Rows, epochs: int, seed: int) -> Iterator[Rows]:
    """Shuffle anew for each epoch, which the paper found essential."""
    generator = np.random.default_rng(seed)
    return (generator.permutation(rows) for _ in range(epochs))


def solve(
    examples: Examples,
    targets: Floats,
    lambdas: ArrayLike,
    *,
    epochs: int = EPOCHS,
    seed: int = 0,
) -> Solution:
    """Train one SVM for each column of `targets`, (count, columns).

    A target is the label, +1 or -1, times the example's weight; 0 leaves the example out of that
    SVM, and an example that is left out of all is not visited. `lambdas` is one or one a column.
    """
    targets = np.ascontiguousarray(targets, np.float32)
    count, columns = targets.shape
    used = np.flatnonzero(targets.any(axis=1))
    distinct, which = np.unique(np.broadcast_to(lambdas, columns), return_inverse=True)
    visits = epochs * len(used)
    steps = 1 / (1 + np.outer(np.arange(visits + 1), distinct))
    shares = np.cumsum(steps[::-1], axis=0)[::-1] / max(visits, 1)
    coefficients = np.zeros((columns, count), np.float32)
    biases, mean_biases = np.zeros(columns), np.zeros(columns)
    state = (targets, which, steps, np.ascontiguousarray(shares), biases, mean_biases, coefficients)

    width = count if examples.gram is not None else examples.dimension
    sums = np.zeros((columns, width), np.float32)  # v, or its product with every example
    # BLAS spends longer packing a thin matrix than multiplying it.
    thin = examples.gram is None and columns <= _FEW_COLUMNS
    block, multiply = (8, _thin_products) if thin else (48, np.inner)
    done = 0
    for order in visiting_order(used, epochs, seed):
        for start in range(0, len(order), block):
            rows = order[start : start + block]
            if examples.gram is None:
                basis = examples.read(rows)
                products, mutual = multiply(sums, basis), multiply(basis, basis)
            else:
                basis = examples.gram[rows]
                products, mutual = sums.take(rows, axis=1), basis.take(rows, axis=1)
            _add_rows(sums, _visit(products, mutual, rows, done, *state), basis)
            done += len(rows)
    return Solution(coefficients, mean_biases.astype(np.float32))


@njit(cache=True, nogil=True)
def _visit(
    products: Floats,
    mutual: Floats,
    rows: Rows,
    done: int,
    targets: Floats,
    which: Rows,
    steps: NDArray[np.float64],
    shares: NDArray[np.float64],
    biases: NDArray[np.float64],
    mean_biases: NDArray[np.float64],
    coefficients: Floats,
) -> Floats:
    """Visit a block in order, and return how much of each example joins each v."""
    visits = len(steps) - 1
    added = np.zeros(products.shape, np.float32)
    for column in range(len(products)):
        schedule = which[column]
        for i, row in enumerate(rows):
            target, t = targets[row, column], done + i + 1
            score = steps[t - 1, schedule] * products[column, i] + biases[column]
            if target != 0 and np.sign(target) * score < 1:
                added[column, i] = target
                coefficients[column, row] += target * shares[t, schedule]
                biases[column] += target * steps[t, schedule]
                mean_biases[column] += target * steps[t, schedule] * (visits - t + 1) / visits
                for later in range(i + 1, len(rows)):
                    products[column, later] += target * mutual[i, later]
    return added


@njit(cache=True, nogil=True, fastmath=True)
def _thin_products(left: Floats, right: Floats) -> Floats:
    """left @ right.T. Each value of `left` is loaded once for four rows of `right`."""
    last = len(right) - 1
    products = np.empty((len(left), len(right)), np.float32)
    for j in range(0, len(right), 4):
        k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        first, second, third, fourth = right[j], right[k], right[m], right[n]
        for row in range(len(left)):
            values = left[row]
            a = b = c = d = np.float32(0)
            for i in range(len(values)):
                a += values[i] * first[i]
                b += values[i] * second[i]
                c += values[i] * third[i]
                d += values[i] * fourth[i]
            products[row, j], products[row, k], products[row, m], products[row, n] = a, b, c, d
    return products


@njit(cache=True, nogil=True, fastmath=True)
def _add_rows(sums: Floats, added: Floats, basis: Floats) -> None:
    """sums += added @ basis, where `added` is mostly zeros."""
    for start in range(0, sums.shape[1], _TILE):
        for column in range(len(sums)):
            tile = sums[column, start : start + _TILE]
            for row in range(len(basis)):
                amount = added[column, row]
                if amount != 0:
                    source = basis[row, start : start + _TILE]
                    for i in range(len(tile)):
                        tile[i] += amount * source[i]
