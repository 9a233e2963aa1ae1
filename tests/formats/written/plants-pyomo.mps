* Source:     Pyomo MPS Writer
* Format:     Free MPS
*
NAME unknown
OBJSENSE
 MAX
ROWS
 N  profit
 L  c_u_one_
 L  c_u_two_
 L  c_u_three_
COLUMNS
     x(a) profit 3
     x(a) c_u_one_ 1
     x(a) c_u_three_ 3
     x(b) profit 5
     x(b) c_u_two_ 2
     x(b) c_u_three_ 2
RHS
     RHS c_u_one_ 4
     RHS c_u_two_ 12
     RHS c_u_three_ 18
BOUNDS
 LO BOUND x(a) 0
 LO BOUND x(b) 0
ENDATA
