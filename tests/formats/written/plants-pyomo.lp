\* Source Pyomo model name=unknown *\

max 
profit:
+3 x(a)
+5 x(b)

s.t.

c_u_one_:
+1 x(a)
<= 4

c_u_two_:
+2 x(b)
<= 12

c_u_three_:
+3 x(a)
+2 x(b)
<= 18

bounds
   0 <= x(a) <= +inf
   0 <= x(b) <= +inf
end
