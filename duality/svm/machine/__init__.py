"""What makes the SVM code fast: compiled loops, and threads to run them on."""
