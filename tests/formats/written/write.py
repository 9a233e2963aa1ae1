"""Has the real tools write the files in this folder. Run it here; no test runs it.

The files are from HiGHS 1.16, Gurobi 14, CPLEX 22.2, SCIP 10, CBC 2.10, PuLP 3.3, Pyomo 6.11,
linopy 0.10 and Ipopt 3.14. The models, whose optima are found by hand:

plants    max 3a + 5b,  a <= 4,  2b <= 12,  3a + 2b <= 18,  a, b >= 0:  36 at (2, 6)
disc      min x² + xy + y² − 6x − 6y + 7,  x² + y² <= 2,  −5 <= x − y <= 5:  −2 at (1, 1).
          Tools with no quadratic constraints get the tangent, x + y <= 2.
knapsack  max 5b + 2k + y/2,  4b + 2k + y <= 7.5,  b binary,  k >= −2 whole,  0 <= y <= 1:  7.5
box       max xyz,  xy + z(x + y) <= 12,  x = y,  1 <= x, y, z <= 5:  8 at (2, 2, 2)
"""

import subprocess
from pathlib import Path

import cplex
import gurobipy
import highspy
import linopy
import pulp
import pyomo.environ as pyo
import pyscipopt

INF = float("inf")


def with_pulp():
    model = pulp.LpProblem("plants", pulp.LpMaximize)
    a, b = pulp.LpVariable("a", 0), pulp.LpVariable("b", 0)
    model += 3 * a + 5 * b
    model += a <= 4, "one"
    model += 2 * b <= 12, "two"
    model += 3 * a + 2 * b <= 18, "three"
    model.writeLP("plants-pulp.lp")
    model.writeMPS("plants-pulp.mps")
    model.writeMPS("plants-pulp-objsense.mps", with_objsense=True)
    model = pulp.LpProblem("knapsack", pulp.LpMaximize)
    b, k = pulp.LpVariable("bin", cat="Binary"), pulp.LpVariable("gen", -2, cat="Integer")
    y = pulp.LpVariable("end", 0, 1)
    model += 5 * b + 2 * k + y / 2
    model += 4 * b + 2 * k + y <= 7.5
    model.writeLP("knapsack-pulp.lp")


def with_pyomo():
    plants, disc, knapsack = (pyo.ConcreteModel() for _ in range(3))
    x = plants.x = pyo.Var(["a", "b"], within=pyo.NonNegativeReals)
    plants.profit = pyo.Objective(expr=3 * x["a"] + 5 * x["b"], sense=pyo.maximize)
    plants.one = pyo.Constraint(expr=x["a"] <= 4)
    plants.two = pyo.Constraint(expr=2 * x["b"] <= 12)
    plants.three = pyo.Constraint(expr=3 * x["a"] + 2 * x["b"] <= 18)
    x, y = disc.x, disc.y = pyo.Var(), pyo.Var()
    disc.cost = pyo.Objective(expr=x**2 + x * y + y**2 - 6 * x - 6 * y + 7)
    disc.disc = pyo.Constraint(expr=x**2 + y**2 <= 2)
    disc.band = pyo.Constraint(expr=(-5, x - y, 5))
    b = knapsack.b = pyo.Var(within=pyo.Binary)
    k = knapsack.k = pyo.Var(within=pyo.Integers, bounds=(-2, None))
    y = knapsack.y = pyo.Var(bounds=(0, 1))
    knapsack.worth = pyo.Objective(expr=5 * b + 2 * k + y / 2, sense=pyo.maximize)
    knapsack.weight = pyo.Constraint(expr=4 * b + 2 * k + y <= 7.5)
    for name, model in {"plants": plants, "disc": disc, "knapsack": knapsack}.items():
        for kind in ("lp", "mps"):
            model.write(f"{name}-pyomo.{kind}", io_options={"symbolic_solver_labels": True})


def with_linopy():
    model = linopy.Model()
    b, y = model.add_variables(name="b", binary=True), model.add_variables(0, 1, name="y")
    k = model.add_variables(-2, name="k", integer=True)
    model.add_constraints(4 * b + 2 * k + y <= 7.5)
    model.add_objective(5 * b + 2 * k + 0.5 * y, sense="max")
    model.to_file("knapsack-linopy.lp")


def with_gurobi():
    model = gurobipy.Model("disc")
    x, y = model.addVars(2, lb=-INF, name="x").values()
    model.setObjective(x * x + x * y + y * y - 6 * x - 6 * y + 7)
    model.addRange(x - y, -5, 5, "band")
    model.addConstr(x * x + y * y <= 2, "disc")
    model.write("disc-gurobi.lp")
    model.write("disc-gurobi.mps")
    model.remove(model.getQConstrs())
    model.addConstr(x + y <= 2, "tangent")
    model.write("tangent.mps")
    model = gurobipy.read("knapsack-pyomo.lp")
    model.write("knapsack-gurobi.lp")
    model = gurobipy.read("plants-pulp.lp")
    model.Params.JSONSolDetail = 1
    model.optimize()
    for kind in ("sol", "json", "attr"):
        model.write(f"plants-gurobi.{kind}")


def with_highs():
    highs = highspy.Highs()
    for name, source in {"disc": "tangent.mps", "knapsack": "knapsack-pyomo.lp"}.items():
        highs.readModel(source)
        highs.writeModel(f"{name}-highs.lp")
    highs.run()
    highs.writeSolution("knapsack-highs.sol", 0)
    highs.writeSolution("knapsack-highs-pretty.sol", 1)
    highs.readModel("plants-pulp.lp")
    highs.writeModel("plants-highs.lp")
    highs.writeModel("plants-highs.mps")
    highs.run()
    for style, name in {0: "", 1: "-pretty", 4: "-sparse"}.items():
        highs.writeSolution(f"plants-highs{name}.sol", style)


def with_cplex():
    cplex.Cplex("disc-gurobi.mps").write("disc-cplex.lp")
    cplex.Cplex("disc-gurobi.mps").write("disc-cplex.mps")
    for name, source in {"plants": "plants-pulp.lp", "knapsack": "knapsack-pyomo.lp"}.items():
        model = cplex.Cplex(source)
        model.write(f"{name}-cplex.lp")
        model.solve()
        model.solution.write(f"{name}-cplex.sol")


def with_scip():
    model = pyscipopt.Model()
    model.readProblem("disc-gurobi.mps")
    model.writeProblem("disc-scip.lp")
    model.writeProblem("disc-scip.mps")
    for name, source in {"plants": "plants-pulp.lp", "knapsack": "knapsack-pyomo.lp"}.items():
        model = pyscipopt.Model()
        model.readProblem(source)
        model.optimize()
        model.writeBestSol(f"{name}-scip.sol")


def with_cbc():
    cbc = pulp.PULP_CBC_CMD().path
    outputs = "solu plants-cbc.sol printingOptions all solu plants-cbc-all.sol"
    subprocess.run([cbc, "plants-pulp.lp", "solve", *outputs.split()], check=True)
    subprocess.run([cbc, "knapsack-pyomo.lp", "solve", "solu", "knapsack-cbc.sol"], check=True)


def with_ipopt():
    model = pyo.ConcreteModel()
    x, y, z = model.x, model.y, model.z = [pyo.Var(bounds=(1, 5)) for _ in range(3)]
    model.base = pyo.Expression(expr=x * y)
    model.volume = pyo.Objective(expr=model.base * z, sense=pyo.maximize)
    model.area = pyo.Constraint(expr=model.base + z * (x + y) <= 12)
    model.square = pyo.Constraint(expr=x == y)
    model.write("box-pyomo.nl", io_options={"symbolic_solver_labels": True})
    subprocess.run(["ipopt", "box-pyomo.nl", "-AMPL"], check=True)
    Path("box-pyomo.sol").rename("box-ipopt.sol")


if __name__ == "__main__":
    for write in (
        with_pulp,
        with_pyomo,
        with_linopy,
        with_gurobi,
        with_highs,
        with_cplex,
        with_scip,
        with_cbc,
        with_ipopt,
    ):
        write()
    Path("tangent.mps").unlink()
