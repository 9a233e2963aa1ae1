\* knapsack *\
Maximize
OBJ: 5 bin + 0.5 end + 2 gen
Subject To
_C1: 4 bin + end + 2 gen <= 7.5
Bounds
 end <= 1
 -2 <= gen
Generals
gen
Binaries
bin
End
