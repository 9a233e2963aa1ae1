"""What the scikit-learn estimators of `estimator.py` are made of."""
