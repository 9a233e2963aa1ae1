"""Every tolerance of the checks, each with its reason. docs/verdicts.md has the formulas."""

#: The default `tol`: the relative accuracy that `verified` stands for.
DEFAULT_TOL = 1e-6

#: What rounding leaves of a sum, against its largest terms.
ROUNDING = 1e-14

#: A row such as x >= 0 has no size of its own at x = 0, so it borrows this share of the point's.
#: We hold our own solutions to the strict share. Another program's point gets the lenient one,
#: since by then we have a strictly checked optimum to compare it with.
STRICT_FLOOR = 1e-3
LENIENT_FLOOR = 1.0

#: However large the point is, a row may not be missed by more than tol times this many times its
#: own constant. Else a cost of 1e-9 would pass for 0, on a variable that can reach 1e9.
OWN_DATA = 1e3

#: Past the size of a unit step, a row's allowance grows at this share of the size of its terms,
#: so that x >= 1,000,000.5 and x <= 1,000,000 do not pass as compatible.
LARGE_ROW = 1e-2

#: On curved constraints a point can get near feasible just by running off to infinity. Beyond
#: this size the floor shrinks in proportion.
RUNAWAY = 1e3

#: An optimum of 0 has no size to be relative to, so there the scale is what a unit step changes.
#: A dual value below this share of that is what solvers leave of 0.
ZERO_OPTIMUM = 1e-9

#: The search goes on past a pass until the residuals are this share of tol, if polishing can.
SHARP = 1e-3

#: Linear rows that are missed by more than this, with no floor, are searched for a conflict.
#: A conflict smaller than this is taken for rounding in the data.
MET_EXACTLY = 1e-10

#: A ray says "no point at any distance", so it is held to near rounding: the first figure for
#: polyhedral constraints, the second for curved ones.
RAY_POLYHEDRAL = 1e-12
RAY_CURVED = 1e-9

#: The contradiction that a ray sums to must be this many times its own relative error.
RAY_MARGIN = 1e3

#: A ray on the edge of a curved cone counts only if its contradiction is this share of the data.
#: An error of RAY_CURVED, even through a fourth root, stays below it.
RAY_STRONG = 1e-2

#: What a ray leaves uncancelled must not matter for any point up to this size.
RAY_REACH = 1e9

#: A row counts as active when its relative slack is within this many times tol.
ACTIVE = 10.0

#: Unit gradients count as dependent when a singular value is below this: the square root of
#: rounding, since gradients of curved rows come from differences.
DEPENDENT = 1e-7

#: A slack below this is what solvers leave on a constraint with no interior at all.
NO_MARGIN = 1e-9

#: Facial reduction is accurate to about 1e-5, so a gap must be this large, relatively, to count.
CLEAR_GAP = 1e-3

#: The scale of a matrix's diagonal entry that is 0 by construction, against its largest entry. It
#: lets the rest of that row be rounding, and no more: ROUNDING² over the default tol.
ZERO_DIAGONAL = 1e-22
