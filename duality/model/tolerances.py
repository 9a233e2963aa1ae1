"""Every threshold that can change a verdict, each with its reason. docs/verdicts.md has the rule.

The "terms" of an expression are its size without cancellation: |a|ᵀ|x| + |b| for aᵀx + b. A
variable's "unit" is the length against which its errors are measured, and the "scale" is the size
against which the duality gap is measured. p* is the optimal value.

The constants of the searches are not here. They can cost an answer, but cannot make one wrong.
"""

#: The default `tol`: how far apart the bounds on p* may be, relatively, for `verified`.
DEFAULT_TOL = 1e-6

#: A linear row may be violated by this fraction of its terms. Such a point is exactly feasible for
#: data that differ by this fraction, entry by entry (Oettli and Prager, 1964).
ROUNDING = 1e-14

#: The spacing of floats at 1: the uncertainty of a computed value, relative to its terms.
EPSILON = 2.0**-52

#: The rounding error of a few operations. A nonlinear constraint must hold even when its terms
#: change by this fraction, and only a certificate this accurate can overrule exact arithmetic.
LAST_BITS = 1e-15

#: Two evaluations of one function, as the user wrote it and as rewritten, agree to this fraction
#: of its terms. That allows for long sums in another order, and for a rational exponent's error.
AGREEMENT = 1e-11

#: An optimum of 0 has no size to be relative to, so there the scale is what a unit step changes.
#: A dual value below this fraction of that change counts as 0, unless the bounds exclude 0.
ZERO_OPTIMUM = 1e-9

#: The scale is at least this fraction of the objective's constant term. At the default `tol` that
#: forgives the constant's last three bits, which any sum with it loses.
CONSTANT_SHARE = 2e-9

#: A coordinate's unit is at least this fraction of its value, however close the constraints lie.
#: At the default `tol` that forgives the ninth digit, which is an accurate solver's error.
FAR_ORIGIN = 1e-3

#: Columns are nearly dependent below this singular value, at unit scale. Above it, rounding in a
#: dual point can improve the bound by less than a hundredth of the default `tol`.
DEPENDENT_COLUMNS = 1e-8

#: The vectors that describe a face of a cone are rational, with at most this denominator.
#: Arbitrary floats could follow a point that nears the cone only by running off to infinity.
SIMPLE = 100

#: On a cone's boundary, a violation of ROUNDING can change a value by its square root. So a ray on
#: a face proves infeasibility only if its value exceeds this fraction of what its size could give.
ON_A_FACE = 1e-7

#: A violation is gross at this many times what a move of tol could repair. That refutes a user's
#: point whose distance from the feasible set was not determined, or that is far from the origin.
GROSS = 100.0

#: Another program's multipliers cancel a quadratic's curvature or slope to about this fraction.
GIVEN_NOISE = 1e-10

#: A step is longer than its variable's unit if it changes a function by this many times its size.
WHOLE_CHANGE = 10.0

#: A row of a smooth problem may carry a multiplier if its slack is within this many times tol.
ACTIVE = 10.0

#: Unit gradients from differences count as dependent below this singular value. No multiplier may
#: be more than its inverse in those units: it would give stationarity only because x is inexact.
DEPENDENT = 1e-4

#: On a cusp, a violation of 1e-15 can improve the objective by 1e-5. So where the constraints'
#: gradients are dependent, a boundary point must be better by this fraction to refute another.
CLEAR_GAIN = 1e-3

#: A curvature that shows only over a long step counts for at most this many times the objective's
#: size. Else a steep wall beside a point would make it stationary.
STIFFEST = 1e3

#: A numerical derivative or curvature has a sign only beyond this many times its estimated error.
CERTAIN = 10.0

#: A kernel that is not known to be PSD is refused if its matrix is further from PSD than this
#: fraction of its norm, which allows for a long computation. A smaller distance widens the bounds.
KERNEL_NOISE = 1e-11

#: Such a kernel can show that two classes overlap only if its rank is clear: each eigenvalue is
#: either a rounding error, or above this fraction of the largest.
KERNEL_SIGNAL = 1e-6
