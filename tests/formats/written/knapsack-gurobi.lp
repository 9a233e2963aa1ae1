\ Model worth
\ LP format - for model browsing. Use MPS format to capture full model detail.
Maximize
  5 b + 2 k + 0.5 y
Subject To
 c_u_weight_: 4 b + 2 k + y <= 7.5
Bounds
\ Note: variable lower bounds are 0 unless specified otherwise
 k >= -2
 y <= 1
Binaries
 b
Generals
 k
End
