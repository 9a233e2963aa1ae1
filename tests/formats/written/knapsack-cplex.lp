\ENCODING=ISO-8859-1
\Problem name: knapsack-pyomo.lp

Maximize
 worth: 5 b + 2 k + 0.5 y
Subject To
 c_u_weight_: 4 b + 2 k + y <= 7.5
Bounds
 0 <= b <= 1
      k >= -2
 0 <= y <= 1
Binaries
 b 
Generals
 k 
End
