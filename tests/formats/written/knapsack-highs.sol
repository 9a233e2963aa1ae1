Model status
Optimal

# Primal solution values
Feasible
Objective 7.5
Objective_bound 7.5
MIP_rel_gap 0
# Columns 3
b 1
k 1
y 1
# Rows 1
c_u_weight_ 7

# Dual solution values
None

# Basis
HiGHS_basis_file v2
None
