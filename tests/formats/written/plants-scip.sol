objective value:                                   36
a                                                   2 	(obj:3)
b                                                   6 	(obj:5)
