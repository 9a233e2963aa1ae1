"""The array type, in a module that does not load CVXPY."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
