"""Support vector machines: verification of the primal and dual, estimators, audits and proofs.

The public names are listed in __init__.pyi. Each is imported on first use, so that `SVC` works
without loading CVXPY.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
