NAME        plants-pulp
OBJSENSE
  MAX
ROWS
 N  OBJ     
 L  one     
 L  three   
 L  two     
COLUMNS
    a         OBJ       3
    a         one       1
    a         three     3
    b         OBJ       5
    b         three     2
    b         two       2
RHS
    RHS_V     one       4
    RHS_V     three     18
    RHS_V     two       12
ENDATA
