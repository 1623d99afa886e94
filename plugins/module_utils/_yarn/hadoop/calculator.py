"""The arithmetic of Hadoop's two resource calculators, on memory in MB and cores."""

from __future__ import annotations

import math
from typing import NamedTuple

from .java import divide, float32


class Amount(NamedTuple):
    memory: int
    vcores: int

    def times(self, factor: float) -> Amount:
        return Amount(*(whole(part * factor) for part in self))


NOTHING = Amount(0, 0)
# Where Java's cast to long stops. A product of floats may be infinite.
_LARGEST = 2.0**63


def whole(number: float) -> int:
    """The cast to long, for numbers that fit."""
    return int(number) if math.isfinite(number) else 0


class Calculator(NamedTuple):
    counts_cores: bool
    # The smallest container, of which every other is a multiple.
    step: Amount
    # What two amounts are measured against.
    cluster: Amount

    def rank(self, amount: Amount) -> list[float]:
        if not self.counts_cores:
            return [amount.memory]
        return sorted((part / total for part, total in zip(amount, self.cluster)), reverse=True)

    def smaller(self, *amounts: Amount) -> Amount:
        return min(amounts, key=self.rank)

    def larger(self, *amounts: Amount) -> Amount:
        return max(amounts, key=self.rank)

    def ratio(self, part: Amount, total: Amount) -> float:
        return divide(self.rank(part)[0], self.rank(total)[0]) if self.rank(total)[0] else 0.0

    def fits(self, inner: Amount, outer: Amount) -> bool:
        return inner.memory <= outer.memory and (inner.vcores <= outer.vcores or not self.counts_cores)

    def containers(self, amount: Amount) -> int:
        """How many of the smallest fit."""
        counts = [part // step for part, step in zip(amount, self.step)]
        return min(counts) if self.counts_cores else counts[0]

    def containers_below(self, limit: Amount) -> int:
        """The same for a limit that Hadoop compares by the dominant share, so that the other resource may pass it."""
        count = whole(self.rank(limit)[0] / self.rank(self.step)[0] + 1e-9)
        return count - (self.rank(self.step.times(count)) > self.rank(limit))

    def round_down(self, amount: Amount) -> Amount:
        return Amount(*(part // step * step for part, step in zip(amount, self.step)))

    def round_up(self, amount: Amount) -> Amount:
        return Amount(*(int((part + step - 1) / step) * step for part, step in zip(amount, self.step)))

    def scale_up(self, amount: Amount, factor: float) -> Amount:
        if not math.isfinite(factor):
            return NOTHING
        if self.counts_cores:
            products = (max(-_LARGEST, min(float32(part * factor), _LARGEST)) for part in amount)
            return self.round_up(Amount(*map(math.ceil, products)))
        return self.round_up(Amount(*(whole(part * factor + 0.5) for part in amount)))
