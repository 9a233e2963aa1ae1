* ENCODING=ISO-8859-1
NAME          disc-gurobi.mps
ROWS
 N  OBJ     
 E  band    
 L  disc    
COLUMNS
    x[0]      OBJ                            -6
    x[0]      band                            1
    x[1]      OBJ                            -6
    x[1]      band                           -1
    Rgband    band                            1
RHS
    rhs       OBJ                            -7
    rhs       band                            5
    rhs       disc                            2
BOUNDS
 FR bnd       x[0]    
 FR bnd       x[1]    
 UP bnd       Rgband                         10
QMATRIX
    x[0]      x[0]                            2
    x[0]      x[1]                            1
    x[1]      x[0]                            1
    x[1]      x[1]                            2
QCMATRIX   disc
    x[0]      x[0]                            1
    x[1]      x[1]                            1
ENDATA
