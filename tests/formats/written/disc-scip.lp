\ SCIP STATISTICS
\   Problem name     : disc
\   Variables        : 4 (0 binary, 0 integer, 0 implicit integer, 4 continuous)
\   Constraints      : 3
Minimize
 Obj: -6 x[0] -6 x[1] +1 qmatrixvar +7
Subject to
 band: +1 x[0] -1 x[1] +1 Rgband = +5
 disc: + [ +1 x[0]^2 +1 x[1]^2 ] <= +2
 qmatrix: -1 qmatrixvar + [ +1 x[0]^2 +1 x[1]^2 +1 x[0] * x[1] ] <= +0
Bounds
 x[0] free
 x[1] free
 0 <= Rgband <= 10
 qmatrixvar free
End
