NAME floor
ROWS
 N cost
COLUMNS
 x cost 1
BOUNDS
 LO bounds x 2
ENDATA
