"""The Greek letters, by the names that people give to variables."""

_SMALL = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
GREEK = dict(zip(f"{_SMALL} {_CAPITAL}".split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
ALIASES = {
    "lam": "lambda",
    "lambd": "lambda",
    "lambda_": "lambda",
    "lmbda": "lambda",
    "eps": "epsilon",
}
