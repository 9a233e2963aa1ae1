OBJSENSE
 MAX
NAME          plants
ROWS
 N  OBJ
 L  one
 L  two
 L  three
COLUMNS
    a         one        1.000000000000e+00
    a         three      3.000000000000e+00
    a         OBJ        3.000000000000e+00
    b         two        2.000000000000e+00
    b         three      2.000000000000e+00
    b         OBJ        5.000000000000e+00
RHS
    RHS       one        4.000000000000e+00
    RHS       two        1.200000000000e+01
    RHS       three      1.800000000000e+01
BOUNDS
ENDATA
