Optimal - objective value 36.00000000
      0 one                    2                      -0
      1 three                 18                       1
      2 two                   12                     1.5
      0 a                      2                       0
      1 b                      6                       0
