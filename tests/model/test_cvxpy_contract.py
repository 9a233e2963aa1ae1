"""What duality/model/internals.py assumes of CVXPY. A release that breaks it fails here first."""

import cvxpy as cp
import numpy as np
import pytest
from atom_cases import CASES, sample
from cvxpy.problems.problem_form import ProblemForm

from duality.model import internals
from duality.model.cvxpy_hooks import is_unpacking
from duality.model.private_copy import INLINED
from duality.model.trees import nodes
from duality.model.values import dense


def on(variable, other, node):
    """The tree with one variable replaced, through `with_args` alone."""
    if node is variable or not node.variables():
        return other if node is variable else node
    return internals.with_args(node, [on(variable, other, arg) for arg in node.args])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CASES)
def test_a_clone_is_the_atom_that_cvxpy_would_build(name):
    function, shape, kind = CASES[name]
    (z, first), (other, second) = sample(shape, kind, seed=1), sample(shape, kind, seed=2)
    atom, built = function(z), function(other)
    if any(isinstance(node, INLINED) for node in nodes(atom)):
        pytest.skip("such an atom is replaced by its conic form, and never cloned")
    z.value, other.value = first, second
    before = dense(atom.value).copy()
    # These fill the caches, which the clone must not inherit.
    assert atom.is_dcp() and atom.variables() == [z]
    clone = on(z, other, atom)
    assert [v.id for v in clone.variables()] == [other.id]
    assert (clone.shape, clone.curvature, clone.sign) == (built.shape, built.curvature, built.sign)
    assert dense(clone.value) == pytest.approx(dense(built.value))
    assert np.array_equal(dense(atom.value), before)


def test_a_clone_forgets_what_was_known_of_the_old_arguments():
    x, y = cp.Variable(2, nonneg=True), cp.Variable(2)
    atom = cp.sum(x)
    assert atom.is_nonneg() and atom.is_affine() and atom.canonical_form
    assert not internals.with_args(atom, [y]).is_nonneg()
    assert not internals.with_args(atom, [cp.abs(y)]).is_affine()
    clone = internals.with_args(atom, [3 * y])
    assert clone.id != atom.id
    assert internals.coefficients([clone], [y])[0].toarray().tolist() == [[3, 3]]


def test_a_solve_does_not_change_what_a_constraint_means():
    x = cp.Variable(2)
    constraint = cp.norm(x) <= 1
    before = internals.meaning_of(constraint).keys(), internals.meaning_of(constraint.expr).keys()
    cp.Problem(cp.Minimize(cp.sum(x)), [constraint]).solve(solver="CLARABEL")
    after = internals.meaning_of(constraint).keys(), internals.meaning_of(constraint.expr).keys()
    assert before == after and "dual_variables" not in before[0]


def test_a_constraints_data_ends_in_its_id():
    t, X, Y = cp.Variable(2), cp.Variable((2, 3)), cp.Variable((2, 3))
    cone = cp.SOC(t, X, axis=1)
    clone = internals.constraint_with_args(cone, [t, Y])
    assert (clone.axis, clone.args[1].id) == (1, Y.id) and clone.id != cone.id


def test_names():
    unnamed = cp.Variable(), cp.Parameter(), cp.Constant(1.0)
    named = cp.Variable(name="a"), cp.Parameter(name="b"), cp.Constant(1.0, name="c")
    assert [*map(internals.given_name, unnamed + named)] == [None, None, None, "a", "b", "c"]
    internals.rename(unnamed[0], "alpha")
    assert unnamed[0].name() == "alpha"


def test_an_index_keeps_the_key_as_it_was_written():
    X = cp.Variable((3, 3))
    keys = [(1, -1), slice(1, None), ([0, 2], [1, 1])]
    assert [internals.index_key(X[key]) for key in keys] == keys


def test_a_geometric_mean_marks_its_weights_of_zero():
    mean = cp.geo_mean(cp.Variable(3), [1, 0, 2])
    assert internals.geo_mean_factors(mean).tolist() == [True, False, True]


@pytest.mark.parametrize("wrap", internals.WRAPS)
def test_a_wrap_leaves_the_value_alone(wrap):
    assert wrap(cp.Constant(np.eye(2))).value.tolist() == [[1, 0], [0, 1]]


def test_a_conic_form_has_the_atoms_value_as_its_minimum():
    z = cp.Variable(2)
    expression, constraints = internals.conic_form(cp.norm(z), [z])
    problem = cp.Problem(cp.Minimize(expression), [*constraints, z == [3, 4]])
    assert expression.is_affine() and problem.solve(solver="CLARABEL") == pytest.approx(5)
    assert internals.has_conic_form(cp.exp) and not internals.has_conic_form(cp.cumprod)


def test_a_real_form_has_the_atoms_value():
    z = cp.Variable(complex=True, value=3 + 4j)
    assert internals.real_form(cp.abs(z)).value == pytest.approx(5)


def test_new_ids_can_be_moved_past_those_of_another_process():
    floor = internals.next_id() + 1000
    internals.next_id(at_least=floor)
    assert cp.Variable().id >= floor


@pytest.mark.parametrize("copies", [1, 150])
def test_coefficients_are_in_column_major_order(copies):
    X, t = cp.Variable((2, 2)), cp.Variable()
    A, b = internals.coefficients([X[0, 1] + 2 * t + 3, X[:, 0]] * copies, [X, t])
    assert A.toarray().tolist() == [[0, 0, 1, 0, 2], [1, 0, 0, 0, 0], [0, 1, 0, 0, 0]] * copies
    assert b.tolist() == [3, 0, 0] * copies


@pytest.mark.parametrize("attributes", [{}, {"symmetric": True}])
def test_slices_of_a_large_variable_have_their_coefficients(attributes):
    rng, X, t = np.random.default_rng(0), cp.Variable((60, 60), **attributes), cp.Variable()
    rows = [X[i, i + 1] - 2 * internals.nonneg_wrap(X)[i + 1, i] + t for i in range(59)] * 2
    rows += [X[1:, 3] - X[:-1, 3] + 1, X[::-2, 2:5].T, cp.diag(X[:3, :3]), X[0, 1] + cp.sum(X)]
    A, b = internals.coefficients(rows, [t, X])
    half = rng.normal(size=X.shape)
    X.value, t.value = half + half.T if attributes else half, 0.7
    values = np.concatenate([np.ravel(each.value, "F") for each in rows])
    assert A @ np.append(t.value, X.value.ravel("F")) + b == pytest.approx(values, abs=1e-11)


def test_a_compiled_problem_maps_vectors_back_and_stores_nothing():
    """min 2x + 7 with x >= 3 is min cᵀx with b − Ax >= 0. Its multiplier is 2."""
    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(2 * x + 7), [x >= 3])
    compiled = internals.Compiled(problem)
    data, found = compiled.data, compiled.unpack(np.array([3.0]), np.array([2.0]))
    assert (data["c"][0], data["A"][0, 0], data["b"][0], data["dims"].nonneg) == (2, -1, -3, 1)
    multiplier = found.dual_vars[problem.constraints[0].id]
    assert (found.primal_vars[x.id], multiplier, found.opt_val, x.value) == (3, 2, 7, None)


def test_an_atom_of_our_own_needs_only_its_value():
    class Spread(internals.NumericAtom):
        def numeric(self, values):
            return np.ptp(values[0])

    x = cp.Variable(3, value=[1.0, 5, 2])
    assert (2 * Spread(x)).is_convex() and (2 * Spread(x)).value == 8


def test_an_assembled_atom_is_the_one_that_cvxpy_would_build():
    x, y = cp.Variable(3), cp.Parameter(3)
    for node in (x + y, -x, cp.multiply(y, x)):
        ours = internals.meaning_of(internals.assembled(type(node), node.args))
        assert repr(ours) == repr({key: internals.meaning_of(node)[key] for key in ours})
        assert ours.keys() == internals.meaning_of(node).keys()


def test_the_objective_is_evaluated_while_a_solution_is_unpacked():
    class Watched(internals.Wrap):
        def numeric(self, values):
            seen.append(is_unpacking())
            return values[0]

    x, seen = cp.Variable(), []
    cp.Problem(cp.Minimize(node := Watched(x)), [x >= 1]).solve(solver="CLARABEL")
    assert node.value == pytest.approx(1) and seen == [True, False]


def test_a_subclass_inherits_no_conic_form():
    class Magnitude(cp.abs): ...

    with pytest.raises(NotImplementedError):
        cp.Problem(cp.Minimize(Magnitude(cp.Variable()))).solve(solver="CLARABEL")


def test_cvxpys_indicator_hides_its_cones_from_the_solver():
    """If it showed them, `cvxpy_hooks.register` might be needless."""
    X = cp.Variable((2, 2), symmetric=True)
    plain = cp.Problem(cp.Minimize(cp.trace(X)), [X >> np.eye(2)])
    hidden = cp.Problem(cp.Minimize(cp.trace(X) + internals.indicator(plain.constraints)))
    assert cp.PSD in ProblemForm(plain).cones() - ProblemForm(hidden).cones()


def test_a_copied_constraint_keeps_its_id_and_label():
    x, y = cp.Variable(2), cp.Variable(2)
    for constraint in ((x <= 1).set_label("cap"), cp.SOC(x[0], x), cp.ExpCone(x, x, x)):
        twin = internals.same_constraint(constraint, [y if a is x else a for a in constraint.args])
        assert (twin.id, twin.label) == (constraint.id, constraint.label)
        assert any(arg is y for arg in twin.args)


def test_a_problems_value_can_be_set():
    problem = cp.Problem(cp.Minimize(0))
    internals.set_value(problem, 4.0)
    assert problem.value == 4


def test_an_atom_gives_its_slopes_by_column():
    (matrix,) = internals.jacobians(cp.log_sum_exp(cp.Variable(2)), [np.zeros(2)])
    assert dense(matrix).tolist() == [[0.5], [0.5]]
