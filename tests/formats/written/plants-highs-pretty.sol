Columns
    Index Status        Lower        Upper       Primal         Dual  Name
        0     BS            0          inf            2           -0  a
        1     BS            0          inf            6           -0  b
Rows
    Index Status        Lower        Upper       Primal         Dual  Name
        0     BS         -inf            4            2            0  one
        1     UB         -inf           18           18            1  three
        2     UB         -inf           12           12          1.5  two

Model status: Optimal

Objective value: 36
