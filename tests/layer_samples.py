"""Seeded layers, and the rules of docs/layers.md written without the product's code."""

import random

NAMES = ["m1", "m2", "m++", "l1", "l++", "s1", "s2", "s--"]
RECORDS = ["r1", "r2"]
USERS = ["ada", "bob", "cy", "di"]


def layer(rng, depth=0, operators=True, records=False):
    """Each key has one shape by its name, so that layers never clash: a map, a list, a scalar or records."""
    result = {}
    for name in rng.sample(NAMES + (RECORDS if records else []), rng.randint(0, 5)):
        if operators and rng.random() < 0.15:
            result[name] = None
        elif name[0] == "m" and depth < 3:
            sign = "!" if operators and rng.random() < 0.2 else ""
            result[name + sign] = layer(rng, depth + 1, operators, records)
        elif name[0] == "l":
            result[name + (rng.choice(["", "+", "-"]) if operators else "")] = rng.sample("abcde", rng.randint(0, 3))
        elif name[0] == "s":
            result[name] = rng.choice([0, 1, "", "x", False, 2.5])
        elif name[0] == "r" and depth < 2:
            sign, users = rng.choice(["", "", "", "+", "-", "!"]), rng.sample(USERS, rng.randint(0, 3))
            result[name + sign] = users if sign == "-" else [_record(rng, user, depth) for user in users]
    return result


def _record(rng, user, depth):
    sign = rng.choice(["", "", "", "-", "!"])
    return {f"name{sign}": user, **({} if sign == "-" else layer(rng, depth + 1, records=True))}


def layers(seed, **options):
    rng = random.Random(seed)
    return [layer(rng, **options) for _ in range(rng.randint(1, 5))]


def reference(lower, higher, is_lowest=False):
    result = dict(lower)
    for key, value in higher.items():
        name, sign = (key[:-1], key[-1]) if key[:-1] in (*NAMES, *RECORDS, "name") else (key, "")
        if value is None and not is_lowest:
            result.pop(name, None)
        elif sign == "-":
            if result.get(name):
                result[name] = [i for i in result[name] if (i["name"] if name in RECORDS else i) not in value]
        elif name in RECORDS and value is not None:
            result[name] = _records([] if sign == "!" else result.get(name) or [], value, is_lowest)
        elif sign == "+":
            inherited = result.get(name) or []
            result[name] = inherited + [item for item in value if item not in inherited]
        elif isinstance(value, dict):
            result[name] = reference({} if sign == "!" else result.get(name) or {}, value, is_lowest)
        else:
            result[name] = value
    return result


def _records(lower, higher, is_lowest):
    by_name = {record["name"]: record for record in lower}
    for record in higher:
        if "name-" in record:
            by_name.pop(record["name-"], None)
        elif "name!" in record:
            by_name[record["name!"]] = reference({}, record, is_lowest)
        else:
            by_name[record["name"]] = reference(by_name.get(record["name"], {}), record, is_lowest)
    return list(by_name.values())


def expected_of(given):
    expected = reference({}, given[0], is_lowest=True)
    for each in given[1:]:
        expected = reference(expected, each)
    return expected
