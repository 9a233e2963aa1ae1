"""One random model, built with each tool's own interface, and then solved and written by it."""

import re
import shutil
import subprocess
from dataclasses import dataclass, field
from math import inf

import numpy as np

NAMES = ("x{}", "lot-{}", "make[{},b]", "e{}", "{}nd", "a+b{}", "flow_{}")


@dataclass
class Model:
    """A column's kind is C, I, B, S (semi-continuous) or N (semi-integer). Terms go by column."""

    maximize: bool
    constant: float
    names: list
    columns: list = field(default_factory=list)  # low, high, kind, cost
    rows: list = field(default_factory=list)  # low, terms, high, is lazy
    sets: list = field(default_factory=list)  # order, weights
    indicators: list = field(default_factory=list)  # column, value, terms, relation, limit


@dataclass
class Written:
    """The tool's optimum, and each problem file or model with the solution files that fit it."""

    optimum: float
    problems: list


def random_model(seed):
    """A third of the models are LPs. The others have integers and every kind of disjunction."""
    rng = np.random.default_rng(seed)
    n, is_lp, style = int(rng.integers(5, 10)), seed % 3 == 0, rng.choice(NAMES)
    model = Model(bool(rng.integers(2)), float(rng.integers(-2, 3)), [*map(style.format, range(n))])

    def terms(count):
        chosen = rng.choice(n, count, replace=False)
        return {int(j): float(rng.integers(1, 40) / 7 * rng.choice([1, 1, -1])) for j in chosen}

    for j in range(n):
        kind = "C" if is_lp else "B" if j < 2 else str(rng.choice([*"CCCISN"]))
        low, high = {
            "B": [(0, 1), (0, 1), (0, 1), (1, 1), (0, 0)][rng.integers(5)],
            "S": [(1.5, 6), (2, inf)][rng.integers(2)],
            "N": (2, 5),
        }.get(kind) or [(0, inf), (0, 4), (-3, 5), (-inf, inf), (-inf, 6), (-4, -1)][
            rng.integers(6)
        ]
        model.columns.append((low, high, kind, float(rng.integers(-20, 21) / 3)))
        if inf in (-low, high):
            other = {(j + 1) % n: 0.05} if is_lp else {}
            model.rows.append((-9, {j: 1.0} | other, 11, False))
    for _ in range(rng.integers(2, 5)):
        low, high = [(-inf, 9.5), (-7.25, inf), (-6, 8), (1, 1)][
            rng.choice(4, p=[0.4, 0.3, 0.2, 0.1])
        ]
        is_lazy = not is_lp and inf in (-low, high) and rng.random() < 0.3
        model.rows.append((low, terms(3), high, is_lazy))
    if rng.random() < 0.2:
        model.rows.insert(0, (-inf, {}, 5, False))
    for k in range(0 if is_lp else 2):
        members = terms(4)
        model.sets += [(k + 1, dict(zip(members, rng.permutation(4) + 1.0, strict=True)))][
            : rng.integers(2)
        ]
        row = {j: a for j, a in terms(2).items() if j != k}
        model.indicators.append((k, int(rng.integers(2)), row, str(rng.choice([*"<<>="])), 2.0))
    return model


def gurobi(model, folder):
    import gurobipy as gp

    m = gp.Model(env=gp.Env(params={"OutputFlag": 0, "MIPGap": 0, "JSONSolDetail": 1}))
    x = [
        m.addVar(a, b, c, k, n) for (a, b, k, c), n in zip(model.columns, model.names, strict=True)
    ]
    m.ModelSense, m.ObjCon = -1 if model.maximize else 1, model.constant

    def total(terms):
        return gp.LinExpr([*terms.values()], [x[j] for j in terms])

    for k, (low, terms, high, is_lazy) in enumerate(model.rows):
        if -inf < low < high < inf:
            m.addRange(total(terms), low, high)
        else:
            relation, limit = ("<", high) if low == -inf else ("=" if low == high else ">", low)
            m.addLConstr(total(terms), relation, limit).Lazy = is_lazy * (k % 3 + 1)
    for order, weights in model.sets:
        m.addSOS(order, [x[j] for j in weights], [*weights.values()])
    for j, value, terms, relation, limit in model.indicators:
        m.addGenConstrIndicator(x[j], bool(value), total(terms), relation, limit)
    m.optimize()
    if m.Status != gp.GRB.OPTIMAL:
        return None
    paths = [folder / f"g.{kind}" for kind in ("lp", "mps", "sol", "json", "attr")]
    for path in paths:
        m.write(str(path))
    return Written(m.ObjVal, [(path, paths[2:]) for path in paths[:2]])


def cplex(model, folder):
    import cplex

    p = cplex.Cplex()
    for stream in (p.set_results_stream, p.set_log_stream, p.set_warning_stream):
        stream(None)
    low, high, kinds, costs = map(list, zip(*model.columns, strict=True))
    names = model.names if len(model.names) % 2 else []
    low, high = (np.clip(each, -1e20, 1e20).tolist() for each in (low, high))
    p.variables.add(costs, low, high, "".join(kinds) * (set(kinds) != {"C"}), names)
    p.objective.set_sense(-1 if model.maximize else 1)
    p.objective.set_offset(model.constant)
    for a, terms, b, is_lazy in model.rows:
        sense = "L" if a == -inf else "G" if b == inf else "E" if a == b else "R"
        row = [[[*terms], [*terms.values()]]], sense, [b if a == -inf else a]
        if is_lazy:
            p.linear_constraints.advanced.add_lazy_constraints(*row)
        else:
            p.linear_constraints.add(*row, [b - a if sense == "R" else 0])
    for order, weights in model.sets:
        p.SOS.add(str(order), [[*weights], [*weights.values()]])
    for j, value, terms, relation, limit in model.indicators:
        sense = {"<": "L", ">": "G", "=": "E"}[relation]
        p.indicator_constraints.add([[*terms], [*terms.values()]], sense, limit, j, 1 - value)
    lp, mps, solution = (folder / f"c.{kind}" for kind in ("lp", "mps", "sol"))
    p.write(str(lp))
    p.parameters.mip.tolerances.mipgap.set(0)
    p.solve()
    if "optimal" not in p.solution.get_status_string():
        return None
    p.solution.write(str(solution))
    # It writes a maximization to MPS with its costs negated.
    p.write(str(mps))
    paths = [lp] if model.maximize else [lp, mps]
    return Written(p.solution.get_objective_value(), [(path, [solution]) for path in paths])


def scip(model, folder):
    import pyscipopt as ps

    m = ps.Model()
    m.hideOutput()
    x = [
        m.addVar(
            n, {"S": "C", "N": "I"}.get(k, k), None if a == -inf else a, None if b == inf else b, c
        )
        for (a, b, k, c), n in zip(model.columns, model.names, strict=True)
    ]
    m.addObjoffset(model.constant)
    (m.setMaximize if model.maximize else m.setMinimize)()

    def total(terms):
        return ps.quicksum(a * x[j] for j, a in terms.items())

    for a, terms, b, _ in model.rows:
        m.addCons(ps.ExprCons(total(terms), None if a == -inf else a, None if b == inf else b))
    for order, weights in model.sets:
        members = sorted(weights, key=weights.get)
        add = (m.addConsSOS1, m.addConsSOS2)[order - 1]
        add([x[j] for j in members], sorted(weights.values()), name=f"set{order}")
    for j, value, terms, relation, limit in model.indicators:
        row = total(terms) >= limit if relation == ">" else total(terms) <= limit
        m.addConsIndicator(row, x[j], activeone=bool(value), name=f"ind{j}")
    lp, mps, solution = (folder / f"s.{kind}" for kind in ("lp", "mps", "sol"))
    for path in (lp, mps):
        m.writeProblem(str(path), verbose=False)
    m.optimize()
    if m.getStatus() != "optimal":
        return None
    m.writeBestSol(str(solution))
    return Written(m.getObjVal(), [(path, [solution]) for path in (lp, mps)])


def _in_highs(model, with_semis=True):
    import highspy

    h, types = highspy.Highs(), highspy.HighsVarType
    h.silent()
    h.setOptionValue("mip_rel_gap", 0)
    kinds = {"B": types.kInteger, "I": types.kInteger}
    kinds |= {"S": types.kSemiContinuous, "N": types.kSemiInteger} if with_semis else {}
    for j, (low, high, kind, cost) in enumerate(model.columns):
        h.addCol(cost, low, min(high, 50) if kind == "S" else high, 0, [], [])
        h.changeColIntegrality(j, kinds.get(kind, types.kContinuous))
    for low, terms, high, _ in model.rows:
        h.addRow(low, high, len(terms), [*terms], [*terms.values()])
    h.changeObjectiveOffset(model.constant)
    h.changeObjectiveSense(highspy.ObjSense(-1 if model.maximize else 1))
    return h


def highs(model, folder):
    h, lp, mps = _in_highs(model), folder / "h.lp", folder / "h.mps"
    for path in (lp, mps):
        h.writeModel(str(path))
    h.run()
    if h.modelStatusToString(h.getModelStatus()) != "Optimal":
        return None
    solutions = [folder / f"h{style}.sol" for style in range(5)]
    for style, path in enumerate(solutions):
        h.writeSolution(str(path), style)
    # GLPK's plain style goes by position, and an LP file keeps neither the rows nor their order.
    return Written(h.getObjectiveValue(), [(lp, solutions[:2] + solutions[3:]), (mps, solutions)])


def _run(*words):
    if not shutil.which(words[0]):
        raise FileNotFoundError(words[0])
    subprocess.run([*map(str, words)], check=False, capture_output=True, stdin=subprocess.DEVNULL)


def glpk(model, folder):
    """It starts from an MPS file of HiGHS, which cannot tell it to maximize."""
    source = folder / "source.mps"
    model.maximize = False
    _in_highs(model, with_semis=False).writeModel(str(source))
    paths = [folder / name for name in ("g.lp", "fixed.mps", "free.mps", "g.raw", "g.txt")]
    options = zip(("--wlp", "--wmps", "--wfreemps", "-w", "-o"), paths, strict=True)
    _run("glpsol", "--freemps", source, *(word for pair in options for word in pair))
    if not (paths[3].exists() and re.search("Status: +(INTEGER )?OPTIMAL", paths[3].read_text())):
        return None
    optimum = float(re.search(r"\ns .* (\S+)\n", paths[3].read_text())[1])
    return Written(optimum, [(paths[0], paths[4:]), (paths[1], paths[3:]), (paths[2], paths[3:])])


def _by_cbc(lp, folder):
    """Return CBC's optimum for the file, and its solution files; or None."""
    paths = [folder / "cbc.sol", folder / "cbc-all.sol"]
    _run(
        "cbc", lp, "preprocess", "off", "solve", "solu", paths[0], "printi", "all", "solu", paths[1]
    )
    words = paths[0].read_text().split() if paths[0].exists() else [""]
    return (float(words[4]), paths) if words[0] == "Optimal" else None


def pulp(model, folder):
    """Solved by CBC. PuLP's files lack the objective's constant, and its MPS files the sets."""
    import pulp

    m = pulp.LpProblem("random", pulp.LpMaximize if model.maximize else pulp.LpMinimize)
    x = [
        m.add_variable(
            f"v{n}", max(a, -1e30), None if b == inf else b, ("Continuous", "Integer")[k in "IBN"]
        )
        for (a, b, k, _), n in zip(model.columns, model.names, strict=True)
    ]
    m += pulp.lpSum((column[3] or 1) * v for column, v in zip(model.columns, x, strict=True))
    for low, terms, high, _ in model.rows:
        total = pulp.lpSum(a * x[j] for j, a in terms.items())
        m.extend([total >= low] if terms and low > -inf else [])
        m.extend([total <= high] if terms and high < inf else [])
    for order, weights in model.sets:
        getattr(m, f"sos{order}")["set"] = {x[j]: weight for j, weight in weights.items()}
    lp, mps = folder / "p.lp", folder / "p.mps"
    m.writeLP(lp)
    m.writeMPS(mps)
    if (found := _by_cbc(lp, folder)) is None:
        return None
    return Written(found[0], [(each, found[1]) for each in (m, lp, mps)[: 2 if model.sets else 3]])


def pyomo(model, folder):
    """Solved by Gurobi, from Pyomo's LP file."""
    import gurobipy as gp
    import pyomo.environ as pyo

    m = pyo.ConcreteModel()
    m.x, m.rows = pyo.Var(model.names), pyo.ConstraintList()
    x = list(m.x.values())
    for v, (low, high, kind, _) in zip(x, model.columns, strict=True):
        v.domain, v.bounds = pyo.Integers if kind in "IBN" else pyo.Reals, (low, high)
    if model.columns[0][0] == model.columns[0][1] and not model.sets:
        x[0].fix(model.columns[0][0])
    costs = sum(column[3] * v for column, v in zip(model.columns, x, strict=True))
    m.cost = pyo.Objective(expr=costs + model.constant, sense=-1 if model.maximize else 1)
    for low, terms, high, _ in (row for row in model.rows if row[1]):
        m.rows.add((low, sum(a * x[j] for j, a in terms.items()), high))
    for order, weights in model.sets:
        parts = [x[j] for j in weights], [*weights.values()]
        m.add_component(f"set{order}", pyo.SOSConstraint(rule=lambda _, p=parts: p, sos=order))
    lp, mps, solution = (folder / f"y.{kind}" for kind in ("lp", "mps", "sol"))
    for path in (lp, mps):
        m.write(str(path), io_options={"symbolic_solver_labels": True})
    solved = gp.read(str(lp), gp.Env(params={"OutputFlag": 0, "MIPGap": 0}))
    solved.optimize()
    if solved.Status != gp.GRB.OPTIMAL:
        return None
    solved.write(str(solution))
    return Written(solved.ObjVal, [(m, []), (lp, [solution]), (mps, [solution])])


def mosek(model, folder):
    """A cone of each kind, written as CBF. It needs a licence to solve, so Clarabel does."""
    import cvxpy as cp
    from mosek import fusion as mf

    rng, m, D = np.random.default_rng(len(model.rows) + len(str(model))), mf.Model(), mf.Domain
    x, y = m.variable(6, D.inRange(-1, 1)), cp.Variable(6, bounds=[-1, 1])
    X, Y = m.variable(D.inPSDCone(2)), cp.Variable((2, 2), PSD=True)
    rows = [cp.trace(Y) <= 2]
    m.constraint(mf.Expr.sum(X.diag()), D.lessThan(2))
    for domain, inside, rule in (
        (D.inQCone(), [1, 0, 0], lambda e: cp.norm(e[1:]) <= e[0]),
        (D.inRotatedQCone(), [1, 1, 0, 0], lambda e: cp.quad_over_lin(e[2:], e[0]) <= 2 * e[1]),
        (D.inPExpCone(), [2, 1, 0], lambda e: e[2] <= -cp.rel_entr(e[1], e[0])),
        (D.inDExpCone(), [2, 0, -1], lambda e: cp.rel_entr(-e[2], e[0]) <= e[1] - e[2]),
        (D.inPPowerCone(0.25), [1, 1, 0], lambda e: cp.abs(e[2]) <= cp.geo_mean(e[:2], [1, 3])),
        (D.inDPowerCone(0.5), [1, 1, 0], lambda e: cp.abs(e[2]) <= 2 * cp.geo_mean(e[:2])),
        (D.inPGeoMeanCone(), [1, 1, 1, 0], lambda e: cp.abs(e[3]) <= cp.geo_mean(e[:3])),
    ):
        A, b = rng.normal(size=(len(inside), 6)), np.array(inside, float)
        m.constraint(mf.Expr.add(mf.Expr.mul(A, x), b), domain)
        rows.append(rule(A @ y + b))
    A, b = rng.normal(size=(3, 6))[[0, 1, 1, 2]], np.array([1.0, 0, 0, 1])
    m.constraint(mf.Expr.reshape(mf.Expr.add(mf.Expr.mul(A, x), b), 2, 2), D.inPSDCone(2))
    rows.append(cp.reshape(A @ y + b, (2, 2), order="C") >> 0)
    c, C = rng.normal(size=6), rng.normal(size=(2, 2))
    sense = mf.ObjectiveSense.Maximize if model.maximize else mf.ObjectiveSense.Minimize
    m.objective(
        sense, mf.Expr.add(mf.Expr.add(mf.Expr.dot(c, x), mf.Expr.dot(C, X)), model.constant)
    )
    m.writeTask(str(path := folder / "m.cbf"))
    goal = (cp.Maximize if model.maximize else cp.Minimize)(c @ y + cp.vdot(C, Y) + model.constant)
    return Written(cp.Problem(goal, rows).solve(solver="CLARABEL"), [(path, [])])


TOOLS = {each.__name__: each for each in (gurobi, cplex, scip, highs, glpk, pulp, pyomo, mosek)}
