g3 1 1 0	# problem unknown
 3 2 1 0 1 	# vars, constraints, objectives, ranges, eqns
 1 1 0 0 0 0	# nonlinear constrs, objs; ccons: lin, nonlin, nd, nzlb
 0 0	# network constraints: nonlinear, linear
 3 3 3 	# nonlinear vars in constraints, objectives, both
 0 0 0 1	# linear network variables; functions; arith, flags
 0 0 0 0 0 	# discrete variables: binary, integer, nonlinear (b,c,o)
 5 3 	# nonzeros in Jacobian, obj. gradient
 6 1	# max name lengths: constraints, variables
 1 0 0 0 0	# common exprs: b,c,o,c1,o1
V3 0 0	#base
o2	#*
v0	#x
v1	#y
C0	#area
o0	#+
v3	#base
o2	#*
v2	#z
o0	#+
v0	#x
v1	#y
C1	#square
n0
O0 1	#volume
o2	#*
v3	#base
v2	#z
x0	# initial guess
r	#2 ranges (rhs's)
1 12	#area
4 0	#square
b	#3 bounds (on variables)
0 1 5	#x
0 1 5	#y
0 1 5	#z
k2	#intermediate Jacobian column lengths
2
4
J0 3	#area
0 0
1 0
2 0
J1 2	#square
0 1
1 -1
G0 3	#volume
0 0
1 0
2 0
