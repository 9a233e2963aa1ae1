Model status
Optimal

# Primal solution values
Feasible
Objective 36
# Columns 2
a 2
b 6
# Rows 3
one 2
three 18
two 12

# Dual solution values
Feasible
# Columns 2
a 0
b 0
# Rows 3
one 0
three 1
two 1.5

# Basis
HiGHS_basis_file v2
Valid
# Columns 2
a 1
b 1
# Rows 3
one 1
three 2
two 2
