"""Data for an SVM, from CSV, TSV, xlsx, ARFF and LIBSVM files."""
