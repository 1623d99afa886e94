"""What a change writes into a mutable store while somebody else edits it too."""

import json
import random

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._host.commands import HostError
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.names import PREFIX
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.orders import Orders, Step
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.host.store import Store

from tests.judges.hadoop.case import xml
from tests.playbooks import ROOT
from tests.unit.yarn_role.test_plan import ONE, TWO, codes, manager, model, plan


class Stored(dict):
    def stored(self):
        return dict(self)

    def update_store(self, updates):
        for key, value in updates.items():
            self.pop(key) if value is None else self.update({key: value})


def changed(old, new):
    held, text = Stored(old), xml(new).decode()
    store = Store(held, Orders("", text, [Step(text)], stored=old))
    store.load(text)
    assert held == new
    return held, store, text


@pytest.mark.parametrize("seed", range(20))
def test_an_edit_of_another_stops_the_change_and_outlasts_the_rollback(seed):
    chance, keys = random.Random(seed), [f"yarn.key{number}" for number in range(6)]
    old, new = ({key: chance.choice(["1", " ", "<&>"]) for key in chance.sample(keys, 4)} for _ in range(2))
    held, store, text = changed(old, new)
    theirs = dict.fromkeys(chance.sample(keys, 2), "theirs")
    held.update(theirs)
    with pytest.raises(HostError, match="Somebody has changed"):
        store.load(text)
    store.put_back("")
    assert held == {**old, **theirs}


def test_a_rollback_keeps_their_queue_and_takes_ours_away():
    key = f"{PREFIX}root.queues"
    held, store, _ = changed({key: "a,b,c"}, {key: "a,c,ours"})
    held[key] = "a,ours,theirs"
    store.put_back("")
    assert held == {key: "a,b,theirs"}


def test_a_store_is_not_given_a_value_that_it_would_drop():
    stored = {key: found.value for key, found in model(TWO).properties.items()}
    wanted = {**TWO, "dev": {"capacity": 40, "acl_submit_applications": ""}}
    assert codes(plan(wanted, manager(ONE, runs=TWO, store="zk", stored=stored))) == ["value-unwritable"]


@pytest.mark.parametrize("number", [1, 2])
def test_an_earlier_journal_still_tells_which_files_were_ours(number):
    record = json.loads((ROOT / f"tests/unit/yarn_role/journal-{number}.json").read_text())
    files = {record[name] for name in ("text", "stopping", "starting", "retracting", "restoring")} - {""}
    orders = Orders.from_record(record)
    assert (record["format"], set(orders.texts()), orders.stored) == (number, files, None)
