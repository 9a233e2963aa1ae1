\* Source Pyomo model name=unknown *\

min 
cost:
+7 ONE_VAR_CONSTANT
-6 x
-6 y
+ [
+2 x ^ 2
+2 x * y
+2 y ^ 2
] / 2

s.t.

c_u_disc_:
+ [
+1 x ^ 2
+1 y ^ 2
]
<= 2

r_l_band_:
+1 x
-1 y
>= -5

r_u_band_:
+1 x
-1 y
<= 5

bounds
   1 <= ONE_VAR_CONSTANT <= 1
   -inf <= x <= +inf
   -inf <= y <= +inf
end
