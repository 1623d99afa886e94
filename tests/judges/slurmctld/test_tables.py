"""The option tables against the installed programs: the same keys, no others, and the same types."""

import re

import pytest
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf import options
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.plugins import FAMILIES
from ansible_collections.batchyard.cluster.plugins.module_utils._slurm.conf.tables.words import VOCABULARIES

from .cases import site_files

BASE = site_files("small")["slurm.conf"]
SLURMCTLD = ["slurmctld", "-D"]
# By section: the file, what stands before a key on its line, what slurm.conf needs besides, and who reads it.
SECTIONS = {
    "slurm": ("slurm.conf", "", "", SLURMCTLD),
    "node": ("slurm.conf", "NodeName=DEFAULT ", "", SLURMCTLD),
    "partition": ("slurm.conf", "PartitionName=DEFAULT ", "", SLURMCTLD),
    "nodeset": ("slurm.conf", "NodeSet=set ", "", SLURMCTLD),
    "downnodes": ("slurm.conf", "DownNodes=n1 ", "", SLURMCTLD),
    "cgroup": ("cgroup.conf", "", "", SLURMCTLD),
    "slurmdbd": ("slurmdbd.conf", "", "", ["slurmdbd", "-D"]),
    "gres": ("gres.conf", "NodeName=other ", "GresTypes=gpu\n", ["slurmd", "-G", "-N", "n1"]),
    "topology": ("topology.conf", "SwitchName=s ", "TopologyPlugin=topology/tree\n", SLURMCTLD),
}
# Keys that start a line of their own, and so are not asked about after NodeName or SwitchName.
LEADING = {"gres": {"nodename"}, "topology": {"switchname", "blockname", "blocksizes", "ringname"}}
PROGRAMS = "/usr/lib/*/slurm-wlm/libslurmfull.so /usr/lib/*/slurm-wlm/topology_*.so /usr/sbin/slurm*"


@pytest.fixture(scope="module")
def candidates(slurm):
    """Every word in the programs that could be a key. The linker may keep a string only as the end of a longer one."""
    text = slurm.ask({}, ["sh", "-c", f"cat {PROGRAMS} | tr -cs A-Za-z0-9 '\\n' | grep '[A-Z]..' | sort -u"])["log"]
    endings = {
        word[at:] for word in text.split() if len(word) < 50 for at in range(len(word) - 2) if word[at].isupper()
    }
    assert len(endings) > 3000
    return {word.lower() for word in endings}


def log_of(slurm, section, keys, value):
    name, lead, needs, command = SECTIONS[section]
    files = {"slurm.conf": BASE + "SelectType=select/cons_tres\n" + needs}
    # Most builds end at FrontendName, so it goes last. The last line makes sure that the program ends.
    lines = [f"{lead}{key}={value}\n" for key in sorted(keys, key=lambda key: key.lower() == "frontendname")]
    files[name] = files.get(name, "") + f"{lead}NoSuchKey=1\n" + "".join(lines)
    log = slurm.ask(files, command)["log"]
    assert "unrecognized key: NoSuchKey" in log, log[-2000:]
    return log.lower()


@pytest.mark.parametrize("section", SECTIONS)
def test_slurm_parses_our_keys_and_no_others(slurm, release, candidates, section):
    asked = (candidates | {name.lower() for name in options.names(section)}) - LEADING.get(section, set())
    parsed = asked - set(re.findall(r"unrecognized key: (\w+)", log_of(slurm, section, asked, "1")))
    ours = {name.lower() for name in options.names(section, release)} - LEADING.get(section, set())
    assert ours <= parsed
    # Slurm still parses a few removed keys, to refuse them by name.
    for key in parsed - ours:
        assert options.find(section, key), f"The tables lack {key}"
        name = SECTIONS[section][0]
        files = {"slurm.conf": BASE}
        files[name] = files.get(name, "") + f"{key}=1\n"
        answer = slurm.ask(files)
        assert answer["accepted"] is False
        assert "removed" in answer["log"]


@pytest.mark.parametrize("section", SECTIONS)
def test_our_types_are_slurms(slurm, release, section):
    rows = [options.find(section, name) for name in options.names(section, release)]
    rows = [row for row in rows if row.kind != "record" and row.name.lower() not in LEADING.get(section, ())]
    keys = [row.name for row in rows]
    logs = {value: log_of(slurm, section, keys, value) for value in ("x", "1.5", "65536", "4294967296")}

    def complains(key, value):
        return re.search(rf"\b{key} value .{re.escape(value)}. is (not a valid number|greater)", logs[value])

    def real_type(key):
        if f'is not a valid option for "{key}"' in logs["x"]:
            return "bool", 0
        if not complains(key, "x"):
            return "string", 0
        if not complains(key, "1.5"):
            return "float", 0
        return "int", 16 if complains(key, "65536") else 32 if complains(key, "4294967296") else 64

    defunct = set(re.findall(r'the option "(\w+)" is defunct', logs["x"]))
    assert defunct <= {row.name.lower() for row in rows if release >= row.ignored_from}
    live = [row for row in rows if row.name.lower() not in defunct]
    ours = {row.name: (row.kind.replace("time", "string"), row.bits) for row in live}
    assert ours == {row.name: real_type(row.name.lower()) for row in live}


@pytest.mark.parametrize("key", [key for section, key in VOCABULARIES if section == "slurm"])
def test_slurm_refuses_the_words_that_we_do(slurm, release, key):
    vocabulary = VOCABULARIES["slurm", key]
    if key not in options.names("slurm", release):
        assert f"unrecognized key: {key}" in slurm.ask({"slurm.conf": f"{BASE}{key}=nonsense\n"})["log"]
        return
    for word, span in [*vocabulary.words.values(), ("nonsense", None)]:
        is_refused = not (span and span.covers(release)) and vocabulary.refused_in.covers(release)
        log = slurm.ask({"slurm.conf": f"{BASE}{key}={word}\n"})["log"]
        # These are about what the word needs, and not about the word.
        log = re.sub("Invalid (combination|SelectTypeParameters).*", "", log)
        complaint = re.search(rf"(?i)(invalid|bad) [^\n]*{word}\b|={word} invalid", log)
        if vocabulary.refused_in.covers(release):
            assert bool(complaint) == is_refused, (word, log[-500:])
        else:
            assert "Unable to process configuration file" not in log


def test_every_installed_plugin_is_known(slurm, release):
    installed = slurm.ask({}, ["sh", "-c", "ls /usr/lib/*/slurm-wlm"])["log"].split()
    checked = 0
    for (section, _), family in FAMILIES.items():
        for file in installed:
            name = re.fullmatch(rf"{family.prefix}_(\w+)\.so", file)
            # accounting_storage/mysql is slurmdbd's alone.
            if name and section != "slurmdbd" and file != "accounting_storage_mysql.so":
                assert name[1] in family.names and family.names[name[1]].covers(release), file
                checked += 1
    assert checked > 40
