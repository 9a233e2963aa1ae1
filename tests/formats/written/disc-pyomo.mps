* Source:     Pyomo MPS Writer
* Format:     Free MPS
*
NAME unknown
OBJSENSE
 MIN
ROWS
 N  cost
 L  c_u_disc_
 G  r_l_band_
 L  r_u_band_
 E  c_e_ONE_VAR_CONSTANT
COLUMNS
     x cost -6
     x r_l_band_ 1
     x r_u_band_ 1
     y cost -6
     y r_l_band_ -1
     y r_u_band_ -1
     ONE_VAR_CONSTANT cost 7
     ONE_VAR_CONSTANT c_e_ONE_VAR_CONSTANT 1
RHS
     RHS c_u_disc_ 2
     RHS r_l_band_ -5
     RHS r_u_band_ 5
     RHS c_e_ONE_VAR_CONSTANT 1
BOUNDS
 FR BOUND x
 FR BOUND y
QUADOBJ
     x x 2
     x y 1
     y y 2
QCMATRIX    c_u_disc_
     x x 1
     y y 1
ENDATA
