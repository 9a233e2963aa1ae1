max

obj:

+5.0 x0
+2.0 x2
+0.5 x1


s.t.

c0:
+4.0 x0
+2.0 x2
+1.0 x1
<= 7.5


bounds

+0.0 <=  x1 <= +1.0
-2.0 <=  x2 <= +inf


binary

 x0


general

 x2
end
