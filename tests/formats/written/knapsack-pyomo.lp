\* Source Pyomo model name=unknown *\

max 
worth:
+5 b
+2 k
+0.5 y

s.t.

c_u_weight_:
+4 b
+2 k
+1 y
<= 7.5

bounds
   0 <= b <= 1
   -2 <= k <= +inf
   0 <= y <= 1
general
  k
binary
  b
end
