"""Compiled linear algebra for stacks of bands and of small matrices.

BLAS and LAPACK choose their order of summation by thread count, and synthesis amplifies the last
bit into a different texture. These loops always sum in one order, and release the GIL.

Numba's cache notices edits only in a kernel's own file, so no kernel calls one in another module.
"""

import numba
import numpy as np
from scipy import fft

from texsel.devices import portable

# Reordering lets sums use vector instructions; NaN and infinity still propagate.
kernel = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
)

or_on_gpu = portable(__package__)
rfft2, irfft2, fft2, ifft2 = map(or_on_gpu, (fft.rfft2, fft.irfft2, fft.fft2, fft.ifft2))

# Added to variances that divide. Synthesis works on images of unit variance.
TINY = 1e-10
EIGENVALUE_FLOOR = 1e-4  # as a share of the trace
JACOBI_SWEEPS = 5


@kernel
def _add_product(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """`total += left @ right`, for matrices of one dtype."""
    inner, columns = right.shape
    blocked = inner - inner % 4
    for i in range(len(left)):
        # Four rows at a time, because storing to `total` is the bottleneck.
        for k in range(0, blocked, 4):
            a, b, c, d = left[i, k], left[i, k + 1], left[i, k + 2], left[i, k + 3]
            for j in range(columns):
                first = a * right[k, j] + b * right[k + 1, j]
                total[i, j] += first + c * right[k + 2, j] + d * right[k + 3, j]
        for k in range(blocked, inner):
            a = left[i, k]
            for j in range(columns):
                total[i, j] += a * right[k, j]


@or_on_gpu
@kernel
def add_products(totals: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """`totals += left @ right`, for three stacks of matrices."""
    for index in range(len(totals)):
        _add_product(totals[index], left[index], right[index])


@or_on_gpu
@kernel
def sandwich(stack: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ stack @ right`, for a stack of matrices."""
    result = np.zeros((len(stack), len(left), right.shape[1]), stack.dtype)
    for index in range(len(stack)):
        half = np.zeros((len(left), len(right)), stack.dtype)
        _add_product(half, left, stack[index])
        _add_product(result[index], half, right)
    return result


@kernel
def solve_ridge(matrices: np.ndarray, rows: np.ndarray, ridges: np.ndarray) -> np.ndarray:
    """`rows @ inv(matrices + ridges * I)` for stacked semidefinite matrices, by Cholesky."""
    size = matrices.shape[1]
    lower, solutions = np.empty((size, size)), rows.copy()
    for index in range(len(matrices)):
        ridge = ridges[index]
        for i in range(size):
            for j in range(i + 1):
                rest = matrices[index, i, j]
                for k in range(j):
                    rest -= lower[i, k] * lower[j, k]
                lower[i, j] = np.sqrt(abs(rest + ridge) + TINY) if i == j else rest / lower[j, j]
        for row in range(rows.shape[1]):
            x = solutions[index, row]
            for i in range(size):
                for k in range(i):
                    x[i] -= lower[i, k] * x[k]
                x[i] /= lower[i, i]
            for i in range(size - 1, -1, -1):
                x[i] /= lower[i, i]
                for k in range(i):
                    x[k] -= lower[i, k] * x[i]
    return solutions


@kernel
def _rotate(matrix: np.ndarray, p: int, q: int, cos: float, sin: float) -> None:
    for k in range(len(matrix)):
        a, b = matrix[k, p], matrix[k, q]
        matrix[k, p], matrix[k, q] = cos * a + sin * b, cos * b - sin * a


@kernel
def _eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and eigenvectors (columns) of a small symmetric matrix, by Jacobi rotations."""
    size = len(matrix)
    # `applied` stays equal to `matrix @ vectors`, so both turn by their columns alone.
    applied, vectors, values = matrix.copy(), np.zeros(matrix.shape), np.zeros(size)
    for p in range(size):
        vectors[p, p] = 1
    for _ in range(JACOBI_SWEEPS):
        for p in range(size):
            for q in range(p):
                coupling = gap = 0.0
                for k in range(size):
                    coupling += vectors[k, p] * applied[k, q]
                    gap += vectors[k, p] * applied[k, p] - vectors[k, q] * applied[k, q]
                angle = np.arctan(2 * coupling / (gap + 1e-300)) / 2
                _rotate(applied, p, q, np.cos(angle), np.sin(angle))
                _rotate(vectors, p, q, np.cos(angle), np.sin(angle))
    for p in range(size):
        for k in range(size):
            values[p] += vectors[k, p] * applied[k, p]
    return values, vectors


@kernel
def symmetric_power(matrices: np.ndarray, exponent: float) -> np.ndarray:
    """A power of each small symmetric matrix in a stack, with its eigenvalues floored."""
    result, size = np.zeros(matrices.shape), matrices.shape[1]
    for index in range(len(matrices)):
        values, vectors = _eigenpairs(matrices[index])
        floor = TINY
        for value in values:
            floor += EIGENVALUE_FLOOR * abs(value)
        for p in range(size):
            power = max(values[p], floor) ** exponent
            for i in range(size):
                for j in range(size):
                    result[index, i, j] += power * vectors[i, p] * vectors[j, p]
    return result
