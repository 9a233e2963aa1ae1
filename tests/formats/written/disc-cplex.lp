\ENCODING=ISO-8859-1
\Problem name: disc-gurobi.mps

Minimize
 OBJ: - 6 x(0)#0 - 6 x(1)#1 + [ 2 x(0)#0 ^2 + 2 x(0)#0 * x(1)#1 + 2 x(1)#1 ^2
      ] / 2 + 7
Subject To
 band: x(0)#0 - x(1)#1 + Rgband#2  = 5
 disc: [ x(0)#0 ^2 + x(1)#1 ^2 ] <= 2
Bounds
      x(0)#0 Free
      x(1)#1 Free
 0 <= Rgband#2 <= 10
End
