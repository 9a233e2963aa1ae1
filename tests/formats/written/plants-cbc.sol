Optimal - objective value 36.00000000
      0 a                      2                       0
      1 b                      6                       0
