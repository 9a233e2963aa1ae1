Model status
Optimal

# Primal solution values
Feasible
Objective 36
# Columns -2 sparse
a 2 0
b 6 1
