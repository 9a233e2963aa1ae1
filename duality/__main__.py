"""`python -m duality`"""

from duality.cli.main import main

main()
