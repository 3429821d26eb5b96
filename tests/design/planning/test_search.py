from design.planning.search import find_first_true


def test_find_first_true_is_independent_of_initial_value():
    for threshold in range(2, 23):
        results = {
            find_first_true(threshold.__le__, range(3, 20), initial) for initial in range(25)
        }
        assert results == {min(max(threshold, 3), 20)}
