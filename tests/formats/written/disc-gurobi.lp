\ Model disc
\ LP format - for model browsing. Use MPS format to capture full model detail.
Minimize
  - 6 x[0] - 6 x[1] + 7 Constant + [ 2 x[0] ^2 + 2 x[0] * x[1] + 2 x[1] ^2
   ] / 2 
Subject To
 band: x[0] - x[1] + Rgband = 5
 disc: [ x[0] ^2 + x[1] ^2 ] <= 2
Bounds
\ Note: variable lower bounds are 0 unless specified otherwise
 x[0] free
 x[1] free
 Rgband <= 10
 Constant = 1
End
