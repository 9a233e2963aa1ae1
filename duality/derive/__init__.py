"""The Lagrangian and the dual."""
