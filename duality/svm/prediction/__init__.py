"""Using fitted SVMs: votes among pairs of classes, accuracy, and the saved model file."""
