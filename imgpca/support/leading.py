"""The leading eigenvectors of a large symmetric matrix, by the quickest of LAPACK's exact ways."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, eigh_tridiagonal, get_lapack_funcs

from imgpca.support.threads import single_threaded_blas

_MANY = 200
_LARGEST_ORDER = 4096  # Divide and conquer holds two more matrices of the same size.
_LAPACK_BLOCK = 32


def leading_eigh(
    matrix: NDArray[Any], count: int, may_overwrite: bool
) -> tuple[NDArray[Any], NDArray[Any]]:
    """As `eigh` gives them: the eigenvalues rising, and the vectors as columns."""
    single_threaded_blas.include_new_libraries()
    order = len(matrix)
    if count < _MANY or order > _LARGEST_ORDER or matrix.dtype != np.float32:
        wanted = (order - count, order - 1)
        values, vectors = eigh(
            matrix.T, subset_by_index=wanted, overwrite_a=may_overwrite, check_finite=False
        )
        return values, vectors
    # `eigh` would find each vector by inverse iteration. Here it is quicker to find all of the
    # tridiagonal form's by divide and conquer, and to turn back only those that are wanted.
    to_tridiagonal, turn_back = get_lapack_funcs(("sytrd", "ormqr"), (matrix,))
    room = _LAPACK_BLOCK * order
    reflectors, diagonal, beside, factors, _ = to_tridiagonal(
        matrix.T, lower=True, lwork=room, overwrite_a=may_overwrite
    )
    values, vectors = eigh_tridiagonal(diagonal, beside, lapack_driver="stevd")
    vectors = vectors[:, -count:]
    vectors[1:] = turn_back("L", "N", reflectors[1:, :-1], factors, vectors[1:], room)[0]
    return values[-count:], vectors
