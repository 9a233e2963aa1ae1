NAME disc
ROWS
 N  OBJ
 E  band    
 L  disc    
COLUMNS
    x[0]      OBJ       -6
    x[0]      band      1
    x[1]      OBJ       -6
    x[1]      band      -1
    Rgband    band      1
RHS
    RHS1      OBJ       -7
    RHS1      band      5
    RHS1      disc      2
BOUNDS
* Note: variable lower bounds are 0 unless specified otherwise
 FR BND1      x[0]    
 FR BND1      x[1]    
 UP BND1      Rgband    10
QUADOBJ
    x[0]      x[0]      2
    x[0]      x[1]      1
    x[1]      x[1]      2
QCMATRIX   disc    
    x[0]      x[0]      1
    x[1]      x[1]      1
ENDATA
