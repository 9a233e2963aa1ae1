"""The checker of proofs for integer and nonconvex problems. It needs only Python and FLINT.

| file | what it establishes |
| --- | --- |
| `program`, `intervals` | the problem, and enclosures of its functions |
| `branches` | p* >= a number, from a tree of boxes |
| `feasible_point` | p* <= a number, from a point, or a tiny box that holds one |
| `dual_optimum` | bounds on d* |
| `proof_file` | all of these, from a file |

docs/global.md gives the format and the argument.
"""
