"""Labelled data for an SVM, from CSV, TSV, xlsx and LIBSVM files."""
