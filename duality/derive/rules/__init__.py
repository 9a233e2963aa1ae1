"""The conjugate rule of each atom, by exact type. `conjugate` says what a rule is."""

import cvxpy as cp

from duality.derive.rules import abstract, norms, powers, quadratic, spectral
from duality.derive.rules import exp_and_log as exponential
from duality.derive.rules.conjugate import Rule
from duality.model.abstract_functions import Applied

RULES: dict[type, Rule] = {
    cp.abs: norms.absolute,
    cp.norm1: norms.norm1,
    cp.norm_inf: norms.norm_inf,
    cp.Pnorm: norms.pnorm,
    cp.PnormApprox: norms.pnorm,
    cp.normNuc: norms.nuclear,
    cp.sigma_max: norms.spectral,
    cp.max: norms.extreme_entry,
    cp.min: norms.extreme_entry,
    cp.maximum: norms.extreme_argument,
    cp.minimum: norms.extreme_argument,
    cp.sum_largest: norms.sum_largest,
    cp.GeoMean: norms.geo_mean,
    cp.GeoMeanApprox: norms.geo_mean,
    cp.quad_over_lin: quadratic.quad_over_lin,
    cp.QuadForm: quadratic.quad_form,
    cp.MatrixFrac: quadratic.matrix_frac,
    cp.huber: quadratic.huber,
    cp.Power: powers.entrywise_power,
    cp.PowerApprox: powers.entrywise_power,
    cp.exp: exponential.exp,
    cp.log: exponential.log,
    cp.log1p: exponential.log1p,
    cp.entr: exponential.entr,
    cp.rel_entr: exponential.relative_entropy,
    cp.kl_div: exponential.relative_entropy,
    cp.logistic: exponential.logistic,
    cp.log_sum_exp: exponential.log_sum_exp,
    cp.lambda_max: spectral.lambda_max,
    cp.lambda_sum_largest: spectral.lambda_sum_largest,
    cp.log_det: spectral.log_det,
    cp.tr_inv: spectral.tr_inv,
    cp.von_neumann_entr: spectral.von_neumann_entr,
    Applied: abstract.applied,
}
