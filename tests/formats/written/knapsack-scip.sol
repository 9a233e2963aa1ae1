objective value:                                  7.5
b                                                   1 	(obj:5)
k                                                   1 	(obj:2)
y                                                   1 	(obj:0.5)
