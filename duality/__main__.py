"""`python -m duality`"""

from duality.cli.main import script

script()
