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

#: Two evaluations of one function, by the original and by a rewrite of it, agree to this share of
#: its terms. That leaves room for long sums in another order, and for an exponent's fraction.
AGREEMENT = 1e-11

#: An optimum of 0 has no size to be relative to, so there the scale is what a unit step changes.
#: A dual value below this share of that is what solvers leave of 0, unless the bounds exclude 0.
ZERO_OPTIMUM = 1e-9

#: The scale is at least this share of the objective's constant. At the default `tol` that is its
#: last three bits, which no sum with it can keep.
CONSTANT_SHARE = 2e-9

#: However near a problem's planes lie, a coordinate's unit is at least this share of it. At the
#: default `tol` that forgives the ninth digit, which is what an accurate solver leaves.
FAR_ORIGIN = 1e-3

#: Columns are nearly dependent below this singular value, at unit scale. Above it, what a dual
#: point's rounding can buy is less than a hundredth of the default `tol`.
DEPENDENT_COLUMNS = 1e-8

#: The vectors that describe a face hold fractions up to this denominator. A vector of any floats
#: could follow a point that nears the cone only by running off to infinity.
SIMPLE = 100

#: On the edge of a cone, a miss of ROUNDING can be worth its square root. So a ray on a face shows
#: a contradiction only beyond this share of what a point of its size could give.
ON_A_FACE = 1e-7

#: A miss is gross at this many times what a move of tol could make up. That refutes a given point
#: whose distance from the feasible set was not settled, or that is far from the origin.
GROSS = 100.0

#: Another program's multipliers cancel a quadratic's curvature or slope to about this share.
GIVEN_NOISE = 1e-10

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
