import pytest

from audition.behaviour.compared import Compared
from audition.behaviour.search.places import Places


@pytest.mark.parametrize(
    ("step", "old", "new", "expected"),
    [
        ("f([float('nan')], b=float('nan'))", "float('nan')", "1.5", "f([1.5], b=1.5)"),
        ("f([1], 2, [1])", "[1]", "[float('nan')]", "f([float('nan')], 2, [float('nan')])"),
        ("f('é', (1 + 2) * 3, n=1 + 2)", "1 + 2", "-4", "f('é', (-4) * 3, n=-4)"),
        ("f(n for n in a)", "(n for n in a)", "None", "f(None)"),
        ("def g():\n    f('é')\n    return f('é', 7)", "7", "8", "def g():\n    f('é')\n    return f('é', 8)"),
    ],
)
def test_equal_values_are_replaced_together_wherever_they_stand(step, old, new, expected):
    places = Places(Compared([{}], [], has_current=True), {})
    place = next(place for place in places.of(step) if place.code == old)
    assert places.with_equals_replaced([step], place, new) == (expected,)
