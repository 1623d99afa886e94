"""Cases by name: the same version and name always give the same bytes."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from xml.sax.saxutils import quoteattr

from .case import FOLDER, PREFIX, PREVIOUS, SCHEDULER, SITE, Case, document, element, xml
from .faults import add_fault
from .trees import DOMINANT, LABELS, Tree

_RULES = b'{"rules": [{"type": "user", "matches": "*", "policy": "specified"}]}'


def _declared(text: str, encoding: str) -> str:
    return text.replace('"1.0"', f'"1.0" encoding="{encoding}"', 1)


# How editors and other tools save the same file again.
RESAVED: dict[str, Callable[[str], bytes]] = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: ("\ufeff" + text).encode("utf-16-le"),
    "utf16-big-endian": lambda text: ("\ufeff" + _declared(text, "UTF-16")).encode("utf-16-be"),
    "utf16-declared-utf8": lambda text: ("\ufeff" + _declared(text, "UTF-8")).encode("utf-16-le"),
    "utf8-declared-utf16": lambda text: _declared(text, "UTF-16").encode(),
    "latin1": lambda text: (_declared(text, "ISO-8859-1") + "<!-- caf\xe9 -->").encode("latin-1"),
    "latin1-undeclared": lambda text: text.replace("<property>", "<!-- caf\xe9 x --><property>").encode("latin-1"),
    "windows-1252": lambda text: (_declared(text, "windows-1252") + "<!-- \u20ac -->").encode("cp1252"),
    "comments": lambda text: text.replace("<value>", "<!-- a --><value><!-- b -->").encode(),
    "indented-values": lambda text: text.replace("<value>", "<value>\n    ").replace("</value>", "\n</value>").encode(),
    "indented-names": lambda text: text.replace("<name>", "<name>\n\t").replace("</name>", "\n</name>").encode(),
    "cdata": lambda text: text.replace("<value>", "<value><![CDATA[").replace("</value>", "]]></value>").encode(),
    "blank-first-line": lambda text: ("\n" + text).encode(),
    "doctype": lambda text: text.replace("<configuration", "<!DOCTYPE configuration><configuration").encode(),
    "other-root": lambda text: text.replace("configuration", "settings").encode(),
    "cut-short": lambda text: text[:-9].encode(),
}


def names(starts: int, refreshes: int, copies: int, first_seed: int = 0) -> list[str]:
    return [
        *(f"start/{seed}" for seed in range(first_seed, first_seed + starts)),
        *(f"refresh/{seed}" for seed in range(first_seed, first_seed + refreshes)),
        *(f"{form}/{seed}" for form in RESAVED for seed in range(first_seed, first_seed + copies)),
    ]


def generate(version: str, name: str) -> Case:
    kind, _, seed = name.partition("/")
    tree = Tree(Random(f"{version} {'copy' if kind in RESAVED else kind} {seed}"), version)
    if kind in RESAVED:
        return {SCHEDULER: RESAVED[kind](xml(tree.settings).decode()), SITE: xml(tree.site)}
    return _refresh(tree) if kind == "refresh" else _start(tree)


def _start(tree: Tree) -> Case:
    for _ in range(tree.random.choice((0, 1, 1, 1, 1, 2))):
        add_fault(tree)
    case = {SCHEDULER: xml(tree.settings), SITE: xml(tree.site), "rules.json": _RULES}
    if tree.chance(0.12):
        _write_oddly(tree, case)
    return case


def _write_oddly(tree: Tree, case: Case) -> None:
    """Writes one property in one of the less usual ways that XML allows, or does not."""
    name = tree.random.choice(list(tree.settings))
    value = tree.settings.pop(name)
    plain, wrong, final = element(name, value), element(name, "wrong"), "<final>true</final>"
    case["part.xml"] = document([plain]).encode()
    forms = (
        wrong + plain,
        plain + wrong,
        plain + element(name, ""),
        element(name, value, final) + wrong,
        element(name, value, "<final> true</final>") + wrong,
        element(name, "", final) + plain,
        f"<property name={quoteattr(PREFIX + name)} value={quoteattr(value)}/>",
        f"<property name={quoteattr(PREFIX + name)} value=''/>",
        f"<configuration>{plain}</configuration>",
        f"<group>{plain}</group>",
        plain.replace("property>", "propery>"),
        plain.replace("</value>", "<![CDATA[x]]></value>"),
        plain.replace("</value>", "<b>x</b></value>"),
        plain.replace("<value>", "<value><b/>"),
        plain.replace("</value>", "</valeu>"),
        plain.replace("</value>", "&nbsp;</value>"),
        plain + "<!-- a -- b -->",
        '<xi:include href="part.xml"/>',
        f'<xi:include href="{FOLDER}/part.xml"/>',
        f'<xi:include href="file://{FOLDER}/part.xml"><xi:fallback>{wrong}</xi:fallback></xi:include>',
        f'<xi:include href="absent.xml"><xi:fallback>{plain}</xi:fallback></xi:include>',
        plain + '<xi:include href="absent.xml"/>',
        plain + f'<xi:include href="{FOLDER}/absent.xml"/>',
    )
    if tree.chance(0.08):
        case[SITE] = document([*(element(*pair) for pair in tree.site.items()), element(name, value, final)]).encode()
        odd = wrong
    else:
        odd = tree.random.choice(forms)
    case[SCHEDULER] = document([*(element(*pair) for pair in tree.settings.items()), odd]).encode()


def _refresh(tree: Tree) -> Case:
    path = tree.random.choice(list(tree.children)[1:])
    if tree.chance(0.04):
        tree.settings[f"{tree.random.choice(tree.parents())}.auto-create-child-queue.enabled"] = "true"
    if tree.chance(0.35):
        _clear(tree, path, ".state")
        tree.settings[f"{path}.state"] = "STOPPED"
    if tree.chance(0.15):
        add_fault(tree)
    previous = xml(tree.settings)
    edits = (_remove, _remove, _split, _merge, _move, _change_kind, _restart, _reallocate, _resize, _relabel)
    tree.random.choice((*edits, _switch_mode))(tree, path)
    if tree.chance(0.25):
        add_fault(tree)
    return {SCHEDULER: xml(tree.settings), PREVIOUS: previous, SITE: xml(tree.site), "rules.json": _RULES}


def _clear(tree: Tree, path: str, ending: str = "") -> None:
    for key in [key for key in tree.settings if key.startswith(f"{path}.") and key.endswith(ending)]:
        del tree.settings[key]


def _redivide(tree: Tree, parent: str) -> None:
    for label in ("", "gpu", "ssd"):
        if tree.children[parent] and (not label or f"root.{LABELS}.{label}.capacity" in tree.settings):
            tree.divide(parent, label, 1 << 20 - 3 * parent.count("."))


def _remove(tree: Tree, path: str) -> None:
    parent = path.rpartition(".")[0]
    _clear(tree, path)
    if parent != "root" or len(tree.children[parent]) > 1:
        tree.set_children(parent, [child for child in tree.children[parent] if child != path])
    _redivide(tree, parent)
    if tree.chance(0.3):
        tree.settings[f"{path}.state"] = tree.random.choice(("STOPPED", "STOPPED", "stopped"))


def _split(tree: Tree, path: str) -> None:
    tree.set_children(path, [*tree.children[path], tree.new_child(path)])
    tree.settings.pop(f"{path}.ordering-policy", None)
    _redivide(tree, path)
    if tree.chance(0.3):
        tree.settings[f"{path}.state"] = tree.random.choice(("STOPPED", "stopped"))


def _merge(tree: Tree, path: str) -> None:
    tree.settings.pop(f"{path}.queues", None)
    if tree.chance(0.4):
        tree.settings[f"{path}.{tree.random.choice(('reservable', 'auto-queue-creation-v2.enabled'))}"] = "true"


def _move(tree: Tree, path: str) -> None:
    home = tree.random.choice(tree.parents())
    _remove(tree, path)
    tree.set_children(home, [*tree.children[home], f"{home}.{path.rpartition('.')[2]}"])
    _redivide(tree, home)


def _change_kind(tree: Tree, path: str) -> None:
    switches = ("reservable", "auto-create-child-queue.enabled", "auto-queue-creation-v2.enabled")
    for key in [key for key in tree.settings if key.endswith(switches) and tree.chance(0.7)]:
        del tree.settings[key]
    tree.settings[f"{path}.{tree.random.choice(switches)}"] = tree.random.choice(("true", "true", "false"))


def _restart(tree: Tree, _: str) -> None:
    stopped = [path for path in tree.parents() if tree.settings.get(f"{path}.state") == "STOPPED"]
    parent = tree.random.choice(stopped or tree.parents())
    tree.settings[f"{parent}.state"] = tree.random.choice(("", "", "RUNNING"))
    tree.settings[f"{tree.children[parent][0]}.state"] = "RUNNING"


def _reallocate(tree: Tree, path: str) -> None:
    name = tree.random.choice((f"{path}.maximum-allocation-mb", "yarn.scheduler.maximum-allocation-mb"))
    tree.settings[name] = tree.random.choice(("2048", "8192"))


def _resize(tree: Tree, path: str) -> None:
    _redivide(tree, path.rpartition(".")[0])
    if tree.chance(0.3):
        tree.settings["resource-calculator"] = tree.random.choice((DOMINANT, ""))
    if tree.chance(0.3):
        tree.settings[f"{tree.children['root'][-1]}.capacity"] = "[memory=1024,vcores=1]"


def _relabel(tree: Tree, path: str) -> None:
    for key in [key for key in tree.settings if key.startswith(f"{path}.{LABELS}.")]:
        del tree.settings[key]
    if f"root.{LABELS}.gpu.capacity" in tree.settings:
        siblings = tree.children[path.rpartition(".")[0]]
        for sibling in siblings:
            tree.settings[f"{sibling}.{LABELS}.gpu.capacity"] = "100" if sibling == siblings[0] else "0"
        tree.settings.pop(f"{path}.{LABELS}.gpu.capacity")


def _switch_mode(tree: Tree, _: str) -> None:
    tree.mode = tree.random.choice(("percent", "absolute", "weight", "free"))
    tree.settings["legacy-queue-mode.enabled"] = str(tree.mode != "free")
    for key in [key for key in tree.settings if key.endswith("maximum-capacity")]:
        del tree.settings[key]
    for parent in tree.parents():
        _redivide(tree, parent)
