"""Compare solvers over many problems. A *run* is one problem with one solver; a *sweep* is all."""
