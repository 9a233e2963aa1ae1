\ File written by HiGHS .lp file handler
max
 obj: +5 b +2 k +0.5 y 
st
 c_u_weight_: +4 b +2 k +1 y <= +7.5
bounds
 b <= 1
 -2 <= k
 y <= 1
bin
 b
gen
 k
semi
end
