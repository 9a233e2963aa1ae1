* Source:     Pyomo MPS Writer
* Format:     Free MPS
*
NAME unknown
OBJSENSE
 MAX
ROWS
 N  worth
 L  c_u_weight_
COLUMNS
     b worth 5
     b c_u_weight_ 4
     k worth 2
     k c_u_weight_ 2
     y worth 0.5
     y c_u_weight_ 1
RHS
     RHS c_u_weight_ 7.5
BOUNDS
 BV BOUND b
 LI BOUND k -2
 UI BOUND k 10E20
 LO BOUND y 0
 UP BOUND y 1
ENDATA
