"""Faults to plant in the result of a rewrite, whatever form of a problem that is."""

import ast
import re
import sys
from dataclasses import replace
from functools import cached_property, wraps
from importlib import import_module
from pathlib import Path

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

import duality
from duality.conic.form import Form
from duality.derive.derivation import Derivation
from duality.derive.dual_program import DualProgram
from duality.derive.raw_dual import RawDual
from duality.formats.problems.named_program import NamedProgram
from duality.model.internals import Equality, Inequality
from duality.model.standard_form import Block, Model
from duality.model.trees import Substitution, nodes, variables_in
from duality.search.geometric.log_form import LogForm

FAULTS = ("sign in the objective", "sign in a row", "dropped row", "dropped domain", "swap")
#: A function that returns one of these is a rewrite.
FORMS = r"\b(Model|Block|cp\.Problem|LogForm|RawDual|DualProgram|Derivation|Form|NamedProgram)\b"


def rewrites():
    """Each function of the source that returns a form of a problem, as module:name."""
    source = Path(duality.__file__).parent
    for path in sorted(source.rglob("*.py")):
        module = ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__")
        if not module.startswith(("svm", "cli", "study", "__")):
            # One that was first imported while a fault was planted would keep that fault.
            import_module(f"duality.{module}")
        for top in ast.parse(path.read_text("utf-8")).body:
            is_class = isinstance(top, ast.ClassDef)
            for node in top.body if is_class else [top]:
                returns = getattr(node, "returns", None)
                text = ast.unparse(returns) if returns else ""
                if re.search(FORMS, text) and not text.startswith("Iterator"):
                    yield f"{module}:{f'{top.name}.' * is_class}{node.name}"


def plant(monkeypatch, rewrite, fault):
    """Spoil the rewrite's results, if there is a fault. Returns a list of its calls."""
    module, _, name = rewrite.partition(":")
    owner, calls = import_module(f"duality.{module}"), []
    if "." in name:
        kind, name = name.split(".")
        owner = getattr(owner, kind)
    old = vars(owner)[name]
    function = next((getattr(old, a) for a in ("fget", "func", "__func__") if hasattr(old, a)), old)

    @wraps(function)
    def faulty(*args, **options):
        calls.append(rewrite)
        result = function(*args, **options)
        return spoiled(result, fault) if fault else result

    new = faulty if function is old else type(old)(faulty)
    if isinstance(new, cached_property):
        new.__set_name__(owner, name)
    users = [each for key, each in sys.modules.items() if key.startswith("duality")]
    for each in [owner, *users]:
        for key, value in list(vars(each).items()):
            if value is old:
                monkeypatch.setattr(each, key, new)
            elif isinstance(value, dict) and key.isupper():
                for entry in [k for k, v in value.items() if v is old]:
                    monkeypatch.setitem(value, entry, new)
    return calls


def spoiled(form, fault):
    match form:
        case Model():
            rows = [block.constraint for block in form.blocks]
            implied = [k for k, b in enumerate(form.blocks) if b.sources[0].position is None]
            objective, rows = _trees(form.objective, rows, fault, implied)
            blocks = (replace(b, constraint=row) for b, row in zip(form.blocks, rows, strict=True))
            return replace(form, objective=objective, blocks=tuple(blocks))
        case Block():
            return spoiled([form], fault)[0]
        case [Block(), *_]:
            return list(spoiled(Model(cp.Constant(0), 1, tuple(form)), fault).blocks)
        case cp.Problem():
            objective, rows = _trees(form.objective.expr, form.constraints, fault, [-1])
            problem = type(form)(type(form.objective)(objective), rows)
            vars(problem).update({k: v for k, v in vars(form).items() if k not in vars(problem)})
            return problem
        case DualProgram():
            rows = [each.constraint for each in form.conditions]
            objective, rows = _trees(form.objective, rows, fault, [-1])
            own = (replace(c, constraint=r) for c, r in zip(form.conditions, rows, strict=True))
            return replace(form, objective=objective, conditions=tuple(own))
        case RawDual():
            return _raw(form, fault)
        case Derivation():
            return replace(form, program=spoiled(form.program, fault))
        case LogForm():
            return replace(form, problem=spoiled(form.problem, fault))
        case Form():
            return _matrices(form, fault)
        case NamedProgram():
            return _named(form, fault)
        case tuple():
            return tuple(spoiled(each, fault) for each in form)
    return form


def _trees(objective, rows, fault, implied=()):
    """The first row with a variable gets the fault. `implied` has the places of the domains."""
    rows = list(rows)
    plain = [k for k, c in enumerate(rows) if isinstance(c, Inequality | Equality)]
    first = next((k for k in plain if rows[k].variables()), None)
    if fault == "sign in the objective":
        objective = Substitution((v, -v) for v in variables_in(objective)[:1])(objective)
    elif fault == "swap":
        objective = _swap(objective)(objective)
    elif fault == "dropped domain":
        roots = [objective, *(arg for each in rows for arg in each.args)]
        cubes = (n for n in nodes(*roots) if isinstance(n, cp.Power) and n.p_used == 3)
        widen = Substitution((each, cp.abs(each.args[0]) ** 3) for each in cubes)
        objective, rows = widen(objective), [*map(widen.constraint, rows)]
        for k in (k % len(rows) for k in implied if rows):
            rows[k] = _always_true(rows[k]) if k in plain else rows[k]
    elif first is not None and fault == "dropped row":
        rows[first] = _always_true(rows[first])
    elif rows and fault == "sign in a row":
        row = rows[first or 0]
        flip = Substitution((v, -v) for v in row.variables()[:1])
        rows[first or 0] = _in_place_of(row, flip.constraint(row))
    return objective, rows


def _swap(objective):
    variables = variables_in(objective)
    for v in (each for each in variables if each.size > 1):
        order = [1, 0, *range(2, v.size)]
        return Substitution([(v, cp.reshape(cp.vec(v, order="F")[order], v.shape, order="F"))])
    return Substitution(zip(variables[:2], variables[1::-1], strict=True))


def _always_true(row):
    return _in_place_of(row, type(row)(cp.Constant(np.zeros(row.shape)), cp.Constant(0)))


def _in_place_of(old, new):
    """The new constraint, with the id, the label and the names of the old one."""
    own = {"args", "_expr", "dual_variables"}
    vars(new).update({key: value for key, value in vars(old).items() if key not in own})
    return new


def _raw(raw, fault):
    if fault == "dropped row":
        return replace(raw, equations=raw.equations[1:])
    if fault == "dropped domain":
        return replace(raw, multipliers=tuple(replace(m, cone=None) for m in raw.multipliers))
    if fault == "sign in a row" and raw.equations:
        first, *others = raw.equations
        flip = Substitution((v, -v) for v in variables_in(first.residual)[:1])
        return replace(raw, equations=(replace(first, residual=flip(first.residual)), *others))
    return replace(raw, objective=_trees(raw.objective, [], fault)[0])


def _matrices(form, fault):
    q, factors = form.q.copy(), np.ones(len(form.b))
    if fault == "sign in the objective":
        q[np.argmax(abs(q))] *= -1
    elif fault == "swap":
        q[:2] = q[:2][::-1].copy()
    elif len(factors):
        factors[-1 if fault == "dropped domain" else 0] = -(fault == "sign in a row")
    A = sp.csc_array(sp.diags_array(factors) @ form.A)
    return replace(form, q=q, A=A, b=abs(factors) * form.b)


def _named(program, fault):
    """The parts are copied, since a rewrite may share them with its input."""
    objective, row = (
        replace(r, linear=dict(r.linear)) for r in (program.objective, program.rows[0])
    )
    rows, costs = [row, *program.rows[1:]], objective.linear
    program = replace(program, objective=objective, rows=rows, lower=dict(program.lower))
    if fault == "sign in the objective":
        costs[0] *= -1
    elif fault == "swap":
        costs[0], costs[1] = costs[1], costs[0]
    elif fault == "sign in a row":
        row.linear[0] *= -1
    elif fault == "dropped row":
        del program.rows[0]
    else:
        program.lower |= dict.fromkeys(program.columns.values(), -np.inf)
    return program
