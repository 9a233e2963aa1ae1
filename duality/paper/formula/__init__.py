"""Printed mathematics as a tree, which is simplified, evaluated and typeset."""
