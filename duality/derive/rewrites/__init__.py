"""Named rewrites that turn the raw dual into the textbook's. Each records how to undo it.

The raw dual has a multiplier for each constraint and a conjugate variable for each nonlinear atom.
"""

from duality.derive.dual_program import DualProgram
from duality.derive.raw_dual import RawDual
from duality.derive.rewrites.arrange import arrange
from duality.derive.rewrites.maximize_out import maximize_out
from duality.derive.rewrites.merge import merge_pairs
from duality.derive.rewrites.orient import orient
from duality.derive.rewrites.substitute import substitute
from duality.derive.rewrites.tighten import tighten


def simplify(raw: RawDual, program: DualProgram) -> DualProgram:
    """Apply each rewrite in turn."""
    program = substitute(program, raw)
    program = tighten(program)
    program = merge_pairs(program)
    program = maximize_out(program)
    program = orient(program, raw.model.sense)
    return arrange(program)
