"""Every threshold that can change a verdict, each with its reason. docs/verdicts.md has the rule.

The constants of the searches are not here. They can cost an answer, but cannot make one wrong.
"""

#: The default `tol`: how far apart the bounds on p* may be, relatively, for `verified`.
DEFAULT_TOL = 1e-6

#: The share of its own terms by which a linear row may be missed. Such a point is exactly feasible
#: for data that differ by this share, entry by entry (Oettli and Prager, 1964).
ROUNDING = 1e-14

#: The spacing of floats at 1: the share of its terms by which a computed value is in doubt.
EPSILON = 2.0**-52

#: What a few operations leave in a number. A curved constraint must hold even when its terms move
#: by this share, and only a miss this small can overrule exact arithmetic.
LAST_BITS = 1e-15

#: An optimum of 0 has no size to be relative to, so there the scale is what a unit step changes.
#: A dual value below this share of that is what solvers leave of 0.
ZERO_OPTIMUM = 1e-9

#: Where a curved cone has no interior, no point can be moved inside it. One whose drift is below
#: this counts, as `tolerance`. It is about what an interior-point solver reaches there.
NO_INTERIOR = 1e-8

#: A given point whose distance from the feasible set could not be settled is refuted, as
#: `tolerance`, if it misses a row by this many times what a move of tol could make up.
GROSS = 100.0

#: Another program's multipliers cancel a quadratic's curvature or slope to about this share.
GIVEN_NOISE = 1e-10

#: An interior-point method finds a face to about the square root of its own accuracy. In facial
#: reduction, what is smaller than this against the equilibrated data is that error.
FACE_NOISE = 1e-5

#: The share of the objective's size by which an optimum on such a face is in doubt.
FACE_DOUBT = 50 * FACE_NOISE

#: The widest margin inside a cone that counts as none, and so allows a duality gap: what rounding
#: leaves in the first round of facial reduction, and what a face's error leaves in a later one.
FACE_MARGINS = (5e-14, 1e-9)

#: A step is longer than its variable's unit if it changes a function by this many times its size.
WHOLE_CHANGE = 10.0

#: A row of a smooth problem may carry a multiplier if its slack is within this many times tol.
ACTIVE = 10.0

#: Unit gradients from differences count as dependent below this singular value. No multiplier may
#: be more than its inverse in those units: it would cancel only because x is slightly off.
DEPENDENT = 1e-4

#: On a cusp a miss of 1e-15 buys a gain of 1e-5. So where the constraints' gradients are
#: dependent, a point on their edge must be better by this share to refute another.
CLEAR_GAIN = 1e-3

#: A curvature that shows only over a long step counts for at most this many times the objective's
#: size. Else a steep wall beside a point would make it stationary.
STIFFEST = 1e3

#: A numerical derivative or curvature has a sign only beyond this many times its estimated error.
CERTAIN = 10.0

#: The matrix of a kernel that no theorem vouches for is refused if it is further from PSD than this
#: share of its norm, which a long computation can leave. A smaller distance widens the bounds.
KERNEL_NOISE = 1e-11

#: Such a kernel can show an overlap only if its rank is clear: each eigenvalue is rounding, or
#: above this share of the largest.
KERNEL_SIGNAL = 1e-6
