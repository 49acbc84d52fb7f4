"""The singular value decomposition of a matrix whose columns are in very different units."""

from scipy import linalg

from chalklearn._core.types import Matrix, Vector


def jacobi_svd(R: Matrix) -> tuple[Matrix, Vector, Matrix]:
    """Return U, s and V. This method is slower, but its accuracy does not depend on units."""
    is_wide = len(R) < R.shape[1]
    s, left, right, scaling, *_ = linalg.lapack.dgejsv(
        R.T if is_wide else R, joba=2, jobr=0, jobp=0
    )
    s = s * scaling[0] / scaling[1]
    return (right, s, left) if is_wide else (left, s, right)
