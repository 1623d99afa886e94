"""Seeded random host names and hostlists, for the unit tests and for the tests against real Slurm."""

from itertools import product

PATTERNS = [
    "n{}",
    "N{}",
    "c-{}",
    "gpu_{}",
    "{}",
    "r{}n{}",
    "r{}n{}",
    "a{}b{}c{}",
    "{}x{}y{}z{}",
    "n{}-ib",
    "n{}-ib{}",
    "n{}.rack{}.example.org",
    "10.{}.{}.{}",
    "2001:db8::{}:a{}",
    "fe80::{}",
    "n",
    "login",
]
# Ranges go wrong where a number grows a digit or outgrows a C type.
STARTS = [0, 0, 1, 1, 1, 7, 8, 9, 97, 98, 998, 2**31 - 2, 2**32 - 2, 2**63 - 2]


def host_names(rng):
    """A few grids with gaps, mixed padding and duplicates, in order or shuffled."""
    names = []
    for pattern in rng.choices(PATTERNS, k=rng.randint(1, 4)):
        axes = [_numbers(rng, most=12 // pattern.count("{}")) for _ in range(pattern.count("{}"))]
        kept = rng.choice([1, 1, 0.9, 0.5])
        names += [pattern.format(*point) for point in product(*axes) if rng.random() < kept]
    names += rng.choices([*names, "spare"], k=rng.randint(0 if names else 1, 2))
    if rng.random() < 0.3:
        rng.shuffle(names)
    return names


def _numbers(rng, most):
    start = rng.choice(STARTS)
    widths = rng.sample([1, 2, 3, 4], rng.choice([1, 1, 1, 2]))
    numbers = [f"{number:0{width}}" for width in widths for number in range(start, start + rng.randint(1, most))]
    return numbers[:most]


def expression(rng):
    """A hostlist. About half have a typo, which does not always make them invalid."""
    text = rng.choice([",", ",", ",", " ", "\t", ", ", ",,"]).join(_term(rng) for _ in range(rng.randint(1, 3)))
    if rng.random() < 0.5:
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", "", *"[],,--x/a0+ "]) + text[at + rng.randint(0, 1) :]
    return text


def _term(rng):
    first, *texts = rng.choice([*PATTERNS, "n0{}", "n{}{}"]).split("{}")
    return first + "".join(_bracket(rng) + text for text in texts)


def _bracket(rng):
    if rng.random() < 0.2:
        return str(rng.randint(0, 20))
    return f"[{','.join(_item(rng) for _ in range(rng.choice([1, 1, 2, 3])))}]"


def _item(rng):
    low = rng.choice([0, 1, 2, 8, 9, 10, 98, 99])
    first = f"{low:0{rng.choice([1, 1, 2, 3])}}"
    last = f"{low + rng.randint(0, 2):0{rng.choice([1, 1, 2, 3])}}"
    return rng.choices([first, f"{first}-{last}", f"{first}-"], weights=[8, 12, 1])[0]
