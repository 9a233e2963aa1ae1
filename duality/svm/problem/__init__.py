"""The SVM as an optimization problem: its data, its general form, and its duality gap."""
