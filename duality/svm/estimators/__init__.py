"""The implementation of the scikit-learn estimators in `estimator.py`."""
