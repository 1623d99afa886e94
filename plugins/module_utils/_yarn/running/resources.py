"""Divides a partition of a known size among the queues: each one's guarantee and maximum, as Hadoop rounds them."""

from __future__ import annotations

import math
from typing import NamedTuple

from ..hadoop.calculator import NOTHING, Amount, Calculator, whole
from ..hadoop.java import float32
from ..hadoop.resources import MEMORY, VCORES, Resources
from ..hadoop.versions import Hadoop
from ..queues.model import MANAGED, RESERVATION, Capacity, Queue, Tree


class Portion(NamedTuple):
    guaranteed: Amount
    maximum: Amount
    # Of the partition. The default limit on applications follows from it.
    share: float


class Partition(NamedTuple):
    hadoop: Hadoop
    calculator: Calculator
    label: str
    size: Amount

    def divide(self, tree: Tree, legacy_mode: bool) -> dict[Queue, Portion]:
        """A queue that has no capacity for the label is left out."""
        portions = {tree.root: Portion(self.size, self.size, 1.0)}
        for parent in tree.by_path.values():
            children = {
                child: child.capacities[self.label] for child in parent.children if self.label in child.capacities
            }
            if children and parent in portions:
                among = self._by_legacy_rules if legacy_mode else self._by_vectors
                portions.update(among(parent, children, portions))
        return portions

    def _by_legacy_rules(
        self, parent: Queue, children: dict[Queue, Capacity], known: dict[Queue, Portion]
    ) -> dict[Queue, Portion]:
        calculator, above = self.calculator, known[parent]
        asked = Amount(*map(sum, zip(*(_amount(capacity.resources) for capacity in children.values()))))
        is_short = calculator.rank(above.guaranteed) < calculator.rank(asked)
        ratios = [float32(have / want) if is_short and want else 1.0 for have, want in zip(above.guaranteed, asked)]
        limit = self._absolute_limit(parent, known)
        portions = {}
        for child, capacity in children.items():
            if child.capacities[""].is_absolute:
                wanted = zip(_amount(capacity.resources), ratios)
                guaranteed = Amount(*(whole(float32(part * ratio)) for part, ratio in wanted))
                own = _amount(capacity.maximum_resources)
                maximum = limit if own == NOTHING else calculator._replace(cluster=self.size).smaller(own, limit)
                share = float32(calculator.ratio(guaranteed, above.guaranteed) * above.share)
            else:
                share = float32(capacity.fraction * above.share) if capacity.share is None else capacity.share
                ceiling = capacity.maximum_share
                if ceiling is None:
                    ceiling = capacity.maximum * calculator.ratio(above.maximum, self.size)
                guaranteed, maximum = self.size.times(share), self.size.times(ceiling)
            portions[child] = Portion(guaranteed, maximum, share)
        return portions

    def _absolute_limit(self, parent: Queue, known: dict[Queue, Portion]) -> Amount:
        capacity = parent.capacities.get(self.label)
        if parent.parent and capacity and capacity.maximum_resources:
            return _amount(capacity.maximum_resources)
        return known[parent if self.hadoop.weights_and_vectors else parent.parent or parent].maximum

    def _by_vectors(
        self, parent: Queue, children: dict[Queue, Capacity], known: dict[Queue, Portion]
    ) -> dict[Queue, Portion]:
        above = known[parent]
        memory = self._one_resource(parent, children, above, 0, {})
        vcores = self._one_resource(parent, children, above, 1, memory)
        portions = {}
        for child in children:
            guaranteed, maximum = (Amount(*pair) for pair in zip(memory[child], vcores[child]))
            share = float32(
                self.calculator._replace(cluster=self.size).ratio(guaranteed, above.guaranteed) * above.share
            )
            portions[child] = Portion(guaranteed, maximum, share)
        return portions

    def _one_resource(
        self,
        parent: Queue,
        children: dict[Queue, Capacity],
        above: Portion,
        index: int,
        memory: dict[Queue, tuple[int, int]],
    ) -> dict[Queue, tuple[int, int]]:
        """Absolute amounts come first, percentages are of what those leave, and weights share the rest."""
        name, total, have, limit = (
            (MEMORY, VCORES)[index],
            self.size[index],
            above.guaranteed[index],
            above.maximum[index],
        )
        entries = {
            child: (100.0, "%") if child.kind == RESERVATION else capacity.vector.get(name, (0.0, "none"))
            for child, capacity in children.items()
        }
        given, left = dict.fromkeys(children, (0, 0)), have
        for unit in ("", "%", "w"):
            pool, batch = left, {child: amount for child, (amount, own) in entries.items() if own == unit}
            asked = sum(batch.values())
            for child, amount in batch.items():
                if not (have and amount) or memory.get(child, (1,))[0] == 0:
                    guaranteed = 0
                elif unit == "":
                    is_short = have < asked and parent.kind != MANAGED
                    guaranteed = whole(amount * (float32(have / asked) if is_short else 1))
                elif unit == "%":
                    guaranteed = whole(total * (have / total * (pool / have) * amount / 100))
                else:
                    guaranteed = math.floor(total * (have / total * (pool / have) * (amount / asked)) + 0.5)
                ceiling, ceiling_unit = children[child].maximum_vector.get(name, (0.0, ""))
                maximum = whole(total * (limit / total * ceiling / 100) if ceiling_unit else ceiling)
                maximum = min(maximum or limit, limit)
                guaranteed = min(guaranteed, maximum)
                if guaranteed > left:
                    guaranteed = 0 if parent.kind == MANAGED else left
                given[child], left = (guaranteed, maximum), left - guaranteed
        return given


def _amount(resources: Resources) -> Amount:
    return Amount(resources.get(MEMORY, 0), resources.get(VCORES, 0))
