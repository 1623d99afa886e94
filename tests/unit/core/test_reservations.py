"""slurm_reservations: what is refused offline, what a run makes of Slurm's own, and the jobs that it guards."""

import random
from datetime import datetime, timedelta

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.live.jobs import jobs_in_scope
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.reservations.review import Review
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.reservations.times import (
    Window,
    next_window,
    to_moment,
)
from ansible_collections.batchyard.cluster.plugins.plugin_utils._inventory.hiding import Secrets
from ansible_collections.batchyard.cluster.plugins.plugin_utils._slurm.plan.reservations import declared_lines

from tests import surveys
from tests.runs import Simulation
from tests.surveys import RESERVED, reserve, shown_reservation

# A Monday.
NOW = datetime(2086, 1, 7, 8)
PLAIN = 'StartTime: "2086-02-04T09:00"; Duration: 120; Users: ada; Nodes: c1'


def declaration(settings):
    """PLAIN with these settings, one to a line. The reservation's name is on line 2."""
    merged = dict(item.split(": ", 1) for item in f"{PLAIN}; {settings}".split("; ") if item)
    return "slurm_reservations:\n  r:\n" + "".join(f"    {k}: {v}\n" for k, v in merged.items() if v != "-")


def declared(inventory, settings):
    rendering = inventory.render(all=declaration(settings))
    assert not rendering.errors
    return rendering.models[0].reservations["r"]


@pytest.mark.parametrize(
    ("settings", "code", "line", "says"),
    [
        ("Acounts: a", "reservation-invalid", 7, "Accounts"),
        ("Flags: [WEEKLI]", "reservation-invalid", 7, "WEEKLY"),
        ("Flags: [WEEKLY, DAILY]", "reservation-invalid", 7, "both"),
        ("Flags: [REPLACE]", "reservation-invalid", 7, "Nodes"),
        ("Flags: PURGE_COMP=soon", "reservation-invalid", 7, "length of time"),
        ("Flags: PART_NODES", "reservation-invalid", 7, "PartitionName"),
        ("Flags: FORCE_START,DAILY", "reservation-invalid", 7, "25.05"),
        ("StartTime: monday", "reservation-invalid", 3, "not a time"),
        ("StartTime: '2086-02-30'", "reservation-invalid", 3, "not a time"),
        ("StartTime: 2086-02-04T09:00:00+02:00", "reservation-invalid", 3, "not a time"),
        ("StartTime: '9999-12-31T23:59'", "reservation-invalid", 3, "not a time"),
        ("StartTime: 14:00", "value-altered", 3, "quotes"),
        ("Duration: 2:00:00", "value-altered", 4, "quotes"),
        ("Duration: 0", "reservation-invalid", 4, "length of time"),
        ("Duration: -", "reservation-invalid", 2, "Duration or EndTime"),
        ("Duration: -; EndTime: '2086-02-03'", "reservation-invalid", 6, "before it starts"),
        ("Duration: UNLIMITED; Flags: DAILY", "reservation-invalid", 4, "must end"),
        ("Users: -", "reservation-invalid", 2, "admits nobody"),
        ("Users: [ada, -bob]", "reservation-invalid", 5, "minus"),
        ("Groups: staff", "reservation-invalid", 7, "both"),
        ("Nodes: -", "reservation-invalid", 2, "reserves nothing"),
        ("Nodes: c[1-9]", "reservation-invalid", 6, "c[4-9]"),
        ("Nodes: 'c[1'", "hostlist-invalid", 6, ""),
        ("TRES: gpu=4", "reservation-invalid", 7, "gres/gpu"),
        ("Features: '[nope*2]'", "reservation-invalid", 7, "nope"),
        ("NodeCnt: few", "reservation-invalid", 7, "number"),
        ("groups: [gpus]", "group-unknown", 7, "gpu"),
        ("PartitionName: bach", "reservation-invalid", 7, "batch"),
        ("Licenses: matlab:2", "reservation-invalid", 7, "matlab"),
    ],
)
def test_what_scontrol_would_refuse_is_an_error_with_its_line(inventory, settings, code, line, says):
    found = inventory.render(all=declaration(settings)).only(code)
    assert found.startswith(f"all.yml:{line}: error"), found
    assert says in found


def test_layers_merge_and_the_two_kinds_of_groups_stay_apart(inventory):
    more = "slurm_reservations__more: {r: {users: null, GROUPS: staff, groups: [gpu], flags+: [maintenance]}}\n"
    (model,) = inventory.render(all=declaration("Flags: weekly; StartTime: 2086-02-04T09:00:00") + more).models
    assert model.reservations["r"] == {
        "StartTime": "2086-02-04T09:00:00",
        "Duration": "120",
        "Groups": "staff",
        "Nodes": "c1,g[1-2]",
        "Flags": "MAINT,WEEKLY",
    }


def test_one_that_is_over_may_name_what_has_gone(inventory):
    assert declared(inventory, "StartTime: '2020-01-01'; Nodes: old1; PartitionName: old; groups: gone")


def test_an_undeclared_account_is_a_warning(inventory):
    inventory.write("database", "[slurm_database]\nctl")
    rendering = inventory.render(all=declaration("Accounts: fysics") + "slurm_accounts: {physics: {}}")
    assert rendering.only("reservation-account-unknown").startswith("all.yml:7: warning")


@pytest.mark.parametrize(
    ("start", "flags", "overlaps"),
    [
        ("02-04T10:00", "", True),
        ("02-04T11:00", "", False),
        ("01-07T10:00", "WEEKLY", True),
        ("01-07T10:00", "WEEKEND", False),
        ("02-04T10:00", "OVERLAP", False),
    ],
)
def test_two_that_take_one_node_at_one_time_are_a_warning(inventory, start, flags, overlaps):
    other = f"  s: {{StartTime: '2086-{start}', Duration: 60, Users: bob, groups: cpu, Flags: [{flags}]}}"
    codes = [finding.code for finding in inventory.render(all=declaration("") + other).findings]
    assert ("reservations-overlap" in codes) == overlaps


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("now+90minutes", "2086-01-07T09:30"),
        ("tomorrow", "2086-01-08T00:00"),
        ("07:00", "2086-01-08T07:00"),
        ("4:30 PM", "2086-01-07T16:30"),
        ("noon", "2086-01-07T12:00"),
        ("01/02-10:00", "2087-01-02T10:00"),
        ("2086-03-01 10:00:05", "2086-03-01T10:00:05"),
    ],
)
def test_times_are_read_as_scontrol_reads_them(text, moment):
    assert to_moment(text, NOW) == datetime.fromisoformat(moment)


def test_the_next_occurrence_is_the_one_that_stepping_finds():
    chance = random.Random(1)
    for _ in range(300):
        flag, days = chance.choice([("DAILY", range(7)), ("WEEKDAY", range(5)), ("WEEKEND", (5, 6)), ("WEEKLY", None)])
        start = first = NOW - timedelta(minutes=chance.randrange(1, 10**5))
        while start < NOW or start.weekday() not in (days or [first.weekday()]):
            start += timedelta(days=1)
        assert next_window(Window(first, first + timedelta(hours=1)), flag, NOW).start == start


def state(shown=None, recorded=None, now=NOW):
    shown = {"r": shown_reservation(**shown)} if shown is not None else {}
    return {"time": 0, "local_time": now.isoformat(), "recorded": recorded or {}, "shown": shown}


def actions(settings, *args, **more):
    return [change.action for change in Review({"r": settings} if settings else {}, state(*args, **more)).changes]


def made(settings):
    return Review({"r": settings}, state()).record()


def test_now_keeps_its_meaning_and_one_that_has_ended_is_not_made_again():
    settings = {**RESERVED, "StartTime": "now"}
    shown = {"StartTime": "2086-01-07T08:00:00", "EndTime": "2086-01-07T10:00:00"}
    assert actions(settings, shown, made(settings), now=NOW + timedelta(hours=1)) == []
    (mended,) = Review({"r": settings}, state(None, made(settings), NOW + timedelta(hours=1))).changes
    assert mended.settings["EndTime"] == shown["EndTime"]
    later = NOW + timedelta(hours=3)
    assert actions(settings, None, made(settings), now=later) == []
    assert actions({**settings, "Users": "bob"}, None, made(settings), now=later) == []
    assert actions({**settings, "Duration": "30"}, None, made(settings), now=later) == ["create"]
    assert actions(RESERVED, now=datetime(2087, 1, 1)) == []


def test_an_end_that_is_a_time_of_day_follows_the_start():
    record = made({"StartTime": "07:00", "EndTime": "17:00", "Users": "ada", "Nodes": "c1"})["r"]
    assert (record["start"], record["end"]) == ("2086-01-08T07:00:00", "2086-01-08T17:00:00")


def test_one_that_slurm_has_purged_after_its_jobs_is_not_made_again():
    settings = {**RESERVED, "StartTime": "now", "Flags": "PURGE_COMP"}
    assert actions(settings, None, made(settings), now=NOW + timedelta(minutes=30)) == []


def test_a_recurring_one_that_slurm_has_moved_on_is_left_as_it_is():
    settings, march = {**RESERVED, "Flags": "WEEKLY"}, datetime(2086, 3, 1)
    shown = {"StartTime": "2086-03-04T09:00:00", "EndTime": "2086-03-04T11:00:00", "Flags": "WEEKLY,SPEC_NODES"}
    assert actions(settings, shown, made(settings), now=march) == []
    assert actions({**settings, "StartTime": "2086-02-05T09:00"}, shown, made(settings), now=march) == ["update"]
    assert actions(RESERVED, shown, made(settings), now=march) == ["delete"]
    (new,) = Review({"r": settings}, state(now=march)).changes
    assert new.settings["StartTime"] == shown["StartTime"]


def test_only_one_that_was_declared_is_deleted():
    assert actions(None, {}) == []
    assert actions(None, {}, made(RESERVED)) == ["delete"]
    namesake = {"StartTime": "2086-06-01T09:00:00", "EndTime": "2086-06-01T11:00:00"}
    assert actions(None, namesake, made(RESERVED), now=datetime(2086, 5, 1)) == []


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ({"Comment": "x", "Users": "ada,bob,cy", "Duration": "180", "Nodes": "c[1-3]"}, []),
        ({"Users": "ada"}, ["2"]),
        ({"Nodes": "c2"}, ["1", "3"]),
        ({"Duration": "90"}, ["2", "3"]),
        ({"Features": "big"}, ["1", "2", "3"]),
    ],
)
def test_a_change_puts_at_risk_only_the_jobs_that_need_what_it_takes(change, lost):
    settings = {**RESERVED, "Users": "ada,bob", "Nodes": "c[1-2]"}
    shown = {"Users": "ada,bob", "Nodes": "c[1-2]"}
    jobs = [
        surveys.job("1", nodes="c1", end=600, reservations="r"),
        surveys.job("2", nodes="c2", end=3000, user="bob", reservations="r"),
        surveys.job("3", nodes="", node_count="2", time_limit="1:45:00", reservations="other,r"),
        surveys.job("4", nodes="c1", user="cy"),
    ]
    (found,) = Review({"r": {**settings, **change}}, state(shown, made(settings), datetime(2086, 2, 4, 10))).changes
    assert [job["id"] for job in jobs_in_scope(jobs, {"reservations": {"r": found.cut}})] == lost


@pytest.mark.parametrize(("count", "is_lost"), [("2", False), ("1", True)])
def test_a_smaller_node_count_may_give_up_idle_nodes(count, is_lost):
    settings = {**{key: text for key, text in RESERVED.items() if key != "Nodes"}, "NodeCnt": count}
    (found,) = Review({"r": settings}, state({"Nodes": "c[1-3]", "NodeCnt": "3", "Flags": ""})).changes
    jobs = [surveys.job(nodes="c[1-2]", reservations="r")]
    assert bool(jobs_in_scope(jobs, {"reservations": {"r": found.cut}})) == is_lost


PARTITIONS = "slurm_partitions: {batch: {Nodes: ALL, Default: true}, old: {Nodes: c1}}\n"


def run(inventory, after, operation="converge", jobs=(), before=PARTITIONS, **shown):
    inventory.write("group_vars/all.yml", before)
    hosts = surveys.running(inventory, was_asked=False)
    reserve(hosts["ctl"], **shown)
    hosts["ctl"]["controller"]["live"]["jobs"] = list(jobs)
    inventory.write("group_vars/all.yml", after)
    return Simulation(inventory, hosts, operation, hosts=["ctl"] if operation == "accounts" else None)


@pytest.mark.parametrize("operation", ["converge", "accounts"])
def test_an_unchanged_one_costs_no_call_and_a_removal_goes_through_the_job_guard(inventory, operation):
    jobs = [surveys.job(nodes="", reservations="r")]
    assert not run(inventory, PARTITIONS + declaration(""), operation, jobs).sent
    assert run(inventory, PARTITIONS, operation, jobs).errors.keys() == {"job-loss"}
    waiting = run(inventory, PARTITIONS + "slurm_drain_timeout: 9", operation, jobs)
    assert waiting.sent[-1].steps == ["lock", "clear_jobs", "declare_reservations", "unlock", "confirm_reservations"]


@pytest.mark.parametrize(("after", "is_moved"), [("", False), (declaration("PartitionName: batch"), True)])
def test_a_partition_may_go_with_the_reservation_that_the_plan_removes_or_moves(inventory, after, is_moved):
    done = run(inventory, PARTITIONS.replace(", old: {Nodes: c1}", "") + after, PartitionName="old")
    steps = [step for sent in done.sent for step in sent.steps]
    assert not done.has_failed
    assert ("move_reservations" in steps[: steps.index("write_files")]) == is_moved
    assert steps.index("verify") < steps.index("declare_reservations") < steps.index("finish")


def test_accounts_leaves_other_changes_and_their_mistakes_to_site(inventory):
    others = "slurm_config: {KillWait: soon, MinJobAge: '{{ missing }}'}\nslurm_partitions: {new: {Nodes: c9}}\n"
    done = run(inventory, others + declaration("Users: bob"), "accounts")
    assert not done.has_failed, done.errors
    assert {sent.host for sent in done.sent} == {"ctl"}
    assert "KillWait" not in done.text


@pytest.mark.parametrize("settings", ["PartitionName: new", "Nodes: c4"])
def test_accounts_says_when_it_depends_on_another_change(inventory, settings, monkeypatch):
    converged = surveys.running

    def with_new_node(*args, **options):
        hosts = converged(*args, **options)
        inventory.write("more", "[cpu]\nc4")
        return hosts

    monkeypatch.setattr(surveys, "running", with_new_node)
    done = run(inventory, "slurm_partitions: {new: {Nodes: c1}}\n" + declaration(settings), "accounts")
    assert done.errors.keys() == {"site-first"}


def test_accounts_waits_for_the_resource_that_a_new_limit_needs(inventory):
    inventory.write("database", "[slurm_database]\nctl")
    after = "slurm_config: {Licenses: 'matlab:2'}\nslurm_qos: {few: {GrpTRES: {license/matlab: 1}}}"
    assert run(inventory, after, "accounts").errors.keys() == {"site-first"}


@pytest.mark.parametrize(
    "mistake", ["{RealMemory: '{{ missing }}'}", "{NodeName: '{{ missing }}'}", "[1]", "{CPUs: many}"]
)
def test_a_mistake_in_a_node_never_takes_it_from_a_reservation(inventory, mistake):
    after = f"{PARTITIONS}{declaration('Nodes: -; groups: cpu')}slurm_node_config: {mistake}"
    assert not run(inventory, after, "accounts", Nodes="c[1-3]").sent


def test_diff_shows_what_becomes_of_the_reservations(inventory):
    old, new = (declared(inventory, each) for each in ("", "Users: bob"))
    lines = list(declared_lines({"gone": old, "r": old, "same": old}, {"r": new, "new": new, "same": old}, Secrets()))
    assert [line.split()[0] for line in lines] == ["delete", "change", "create"]
    assert "Users from ada to bob" in lines[1]


def test_the_value_that_a_vaulted_one_replaces_is_hidden_too():
    secrets = Secrets()
    secrets.add_earlier([["user", "r"], ["comment", "r"], ["duration", "r"]])
    old = {"Users": "zq", "Comment": "zq merger", "EndTime": "zq", "Nodes": "c1"}
    (line,) = declared_lines({"r": old}, {"r": {"Users": "ada", "Nodes": "c2"}}, secrets)
    assert "zq" not in line
    assert "c1 to c2" in line


@pytest.mark.parametrize("operation", ["converge", "accounts"])
@pytest.mark.parametrize(
    ("limit", "settings", "is_refused"),
    [
        ("", "Nodes: ALL; Flags: WEEKLY", True),
        ("", "Nodes: -; NodeCnt: 5; Flags: WEEKLY", True),
        ("MaxTime: 2-0", "groups: [cpu, gpu]; Flags: DAILY", True),
        ("MaxTime: 2-0", "Nodes: ALL; Flags: WEEKDAY", False),
        ("MaxTime: 2-0, DefaultTime: 60", "Nodes: ALL; Flags: DAILY", False),
        ("", "groups: cpu; Flags: WEEKLY", False),
        ("", "Nodes: ALL; Flags: DAILY; Duration: 1-0", False),
        ("", "Nodes: ALL", False),
    ],
)
def test_one_that_leaves_no_time_for_a_plain_job_is_refused(inventory, operation, limit, settings, is_refused):
    partitions = f"slurm_partitions: {{batch: {{Nodes: ALL, Default: true, {limit}}}}}\n"
    done = run(inventory, partitions + declaration(settings), operation, before=partitions)
    assert done.errors.keys() == ({"users-locked-out"} if is_refused else set())


def test_a_cluster_that_lives_with_such_a_reservation_is_only_warned(inventory):
    done = run(inventory, PARTITIONS + declaration("Nodes: ALL; Flags: WEEKLY"), Flags="WEEKLY,ALL_NODES")
    assert not done.errors
    assert "reservation-blocks-jobs" in [finding.code for finding in done.findings]


@pytest.mark.parametrize(("limit", "is_warned"), [("", True), ("DefaultTime: 60", False)])
def test_jobs_without_a_limit_wait_for_a_single_one_from_the_start(inventory, limit, is_warned):
    text = declaration("Nodes: ALL; StartTime: now+30days") + f"slurm_partitions: {{DEFAULT: {{{limit}}}}}"
    assert ("reservation-blocks-jobs" in [each.code for each in inventory.render(all=text).findings]) == is_warned


def test_one_that_was_over_before_it_was_declared_is_named(inventory):
    text = PARTITIONS + declaration("") + "  typo: {StartTime: '2016-01-05', Duration: 5, Users: ada, Nodes: c1}"
    assert "reservation-ended" in [finding.code for finding in run(inventory, text).findings]
