"""Random models of every kind get their planted optima. benchmarks/random_models.py runs more."""

import pytest
from random_models import SHARES, kind_of, random_model

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("kind", SHARES, ids=lambda kind: kind.__name__)
def test_none_is_wrong_and_nearly_all_are_settled(kind):
    seeds = [seed for seed in range(80) if kind_of(seed) is kind]
    grades = {seed: random_model(seed).grade(thorough=seed < 40) for seed in seeds}
    unsettled = {seed: each for seed, each in grades.items() if each[0] != "right"}
    assert all(grade != "wrong" for grade, _ in unsettled.values()), unsettled
    assert len(unsettled) <= len(seeds) / 10, unsettled


@pytest.mark.parametrize("seed", [22, 145, 162, 313, 713, 772, 1024, 4158, 4613, 4748])
def test_seeds_that_need_a_respelling_or_a_domain_of_their_own(seed):
    assert random_model(seed).grade(thorough=True)[0] == "right"


def test_a_wrong_optimum_is_graded_so():
    model = random_model(0)
    model.optimum += 1e-3 * max(1, abs(model.optimum))
    assert model.grade()[0] == "wrong"
