"""Reports that combine several SVMs: one for each pair of classes, or for each value of C."""
