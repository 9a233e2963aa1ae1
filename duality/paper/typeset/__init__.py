"""Typeset mathematics, and the document model that every output format is made from."""
