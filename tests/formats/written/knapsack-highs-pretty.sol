Columns
    Index Status        Lower        Upper       Primal         Dual  Type        Name
        0                   0            1            1               Integer     b
        1                  -2          inf            1               Integer     k
        2                   0            1            1               Continuous  y
Rows
    Index Status        Lower        Upper       Primal         Dual  Name
        0                -inf          7.5            7               c_u_weight_

Model status: Optimal

Objective value: 7.5
Objective bound: 7.5
MIP rel gap: 0%
