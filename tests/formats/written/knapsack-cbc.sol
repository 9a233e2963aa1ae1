Optimal - objective value 7.50000000
      0 b                         1                       5
      1 k                         1                       2
      2 y                         1                     0.5
