\* plants *\
Maximize
OBJ: 3 a + 5 b
Subject To
one: a <= 4
three: 3 a + 2 b <= 18
two: 2 b <= 12
End
