\ File written by HiGHS .lp file handler
min
 obj: -6 c0 -6 c1 + [ +2 c0 * c0 +2 c0 * c1 +2 c1 * c1  ]/2  +7
st
 band: +1 c0 -1 c1 +1 c2 = +5
 tangent: +1 c0 +1 c1 <= +2
bounds
 c0 free
 c1 free
 c2 <= 10
end
