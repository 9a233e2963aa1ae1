# Solution for model OBJ
# Objective value = 36
a 2
b 6
