\ File written by HiGHS .lp file handler
max
 obj: +3 a +5 b 
st
 one: +1 a <= +4
 three: +3 a +2 b <= +18
 two: +2 b <= +12
bounds
end
