"""The class of the sparse matrices that users get back."""

from typing import Any

from scipy import sparse
from sklearn import get_config


def as_configured_csr(values: Any) -> Any:
    """Return a CSR array or matrix, as scikit-learn's `sparse_interface` says. CSR is not copied.

    Releases before 1.9 lack that setting, and return matrices.
    """
    wants_array = get_config().get("sparse_interface") == "sparray"
    return sparse.csr_array(values) if wants_array else sparse.csr_matrix(values)
