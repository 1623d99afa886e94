"""The benchmarks of plans stand on the engine's inner workings, and are seldom run."""

from tests.bench import growth


def test_a_first_converge_and_one_with_nothing_to_change_are_replayed(tmp_path):
    assert len(growth.of_hosts(tmp_path, 50, growth.PLAIN)) == 3


def test_a_plan_is_replayed_with_its_users_and_its_queue(tmp_path):
    costs = growth.of_people(tmp_path / "campus", 1, has_own_limits=True)
    assert [cost.seconds > 0 for cost in costs.values()] == [True, True]
