"""A quick sample of the problems with planted answers. None may be wrong, and most are settled."""

import pytest
from planted import KINDS, ill_posed_sdps, planted

#: How many seeds are tried, and how many of them must be right. Some SDPs have no certificate.
SAMPLES = dict.fromkeys(KINDS, (8, 7)) | {ill_posed_sdps: (7, 5)}


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_none_is_wrong_and_most_are_right(kind):
    count, floor = SAMPLES[kind]
    cases = [planted(kind, seed) for seed in range(count)]
    grades = [case.grade(case.report()) for case in cases]
    assert "wrong" not in grades, grades
    assert grades.count("right") >= floor, grades


@pytest.mark.parametrize("seed", [1104, 1131, 1134, 1148])
def test_rounding_on_a_face_is_no_ray(seed):
    case = planted(ill_posed_sdps, seed)
    assert case.grade(case.report()) != "wrong"
