* SCIP STATISTICS
*   Problem name     : disc
*   Variables        : 4 (0 binary, 0 integer, 0 implicit integer, 4 continuous)
*   Constraints      : 3
NAME          disc
OBJSENSE
  MIN
ROWS
 N  Obj 
 E  band 
 L  disc 
 L  qmatrix 
COLUMNS
    x[0]        Obj                               -6  qmatrix                            0 
    x[0]        disc                               0  band                               1 
    x[0]        qmatrix                            0 
    x[1]        disc                               0  Obj                               -6 
    x[1]        qmatrix                            0  qmatrix                            0 
    x[1]        band                              -1 
    Rgband      band                               1  Obj                                0 
    qmatrixvar  qmatrix                           -1  Obj                                1 
RHS
    RHS         band                               5  disc                               2 
    RHS         qmatrix                            0  Obj                               -7 
BOUNDS
 FR Bound       x[0]                                 
 FR Bound       x[1]                                 
 UP Bound       Rgband                            10 
 FR Bound       qmatrixvar                           
QCMATRIX disc
    x[0]        x[0]                               1 
    x[1]        x[1]                               1 
QCMATRIX qmatrix
    x[0]        x[0]                               1 
    x[1]        x[1]                               1 
    x[0]        x[1]                             0.5 
    x[1]        x[0]                             0.5 
ENDATA