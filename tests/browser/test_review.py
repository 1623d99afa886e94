"""What a reviewer does with the report of a change to a site that has many kinds of everything."""

import re

import pytest
import yaml

from tests.browser.pages import SCREENSHOTS, each, report, rows, visible
from tests.playbooks import ROOT, Inventory

KINDS = [f"{use}_{year}" for use in ("general_purpose", "highmem", "visualisation") for year in range(2021, 2025)]
TEAMS = ["finance", "marketing", "research", "logistics", "security", "support", "legal", "sales"]
SETTINGS = "#settings .list:first-of-type"
SIZE = {"memory": 4_096_000, "vcores": 1000}


def declare(site, is_changed):
    def variables(name, **values):
        site.write(f"{name}.yml", yaml.safe_dump(values, sort_keys=False))

    groups = "".join(f"[{kind}]\nn[{100 * n + 1:04}:{100 * n + 100:04}]\n" for n, kind in enumerate(KINDS))
    children = "\n".join(["[slurm_compute:children]", *KINDS, "ml"])
    servers = "[slurm_controller]\nctl\n[slurm_database]\nctl\n[slurm_login]\nlogin1\n[yarn_resourcemanager]\nrm\n"
    site.write(
        "hosts", f"{servers}{'' if is_changed else 'rm2 yarn_cluster=archive'}\n[ml]\nml[1:4]\n{groups}{children}"
    )
    partitions = {
        "batch": {"groups": KINDS, "Default": True, "MaxTime": "1-12" if is_changed else "2-0"},
        "short": {"groups": KINDS[:3], "MaxTime": 60},
        "interactive_visualisation": {"groups": KINDS[8:], "MaxTime": "30:00", "State": "DOWN"},
        "ml": {"groups": ["ml"], "AllowAccounts": "lab1"},
        "cloud": {"Nodes": "x[1-8]", "Hidden": True},
        **({} if is_changed else {"old": {"groups": KINDS[:1]}}),
    }
    variables(
        "group_vars/all",
        slurm_config={"AccountingStorageEnforce": ["limits", "qos"], "KillWait": 45 if is_changed else 30},
        slurm_partitions=partitions,
        slurm_nodes={"x[1-8]": {"NodeAddr": "10.0.0.[11-18]", "CPUs": 8, "RealMemory": 16000, "State": "CLOUD"}},
        slurm_accounts={f"lab{number}": {"MaxJobs": 10 + number} for number in range(30)},
        slurm_users={
            f"user{number}": {"accounts": [f"lab{number % 30}"], "MaxSubmitJobs": 99} for number in range(500)
        },
    )
    for number, kind in enumerate(KINDS):
        hardware = {"CPUs": 32 + 16 * number, "RealMemory": 250_000 * (1 + number), "Features": [kind, "ib"]}
        variables(
            f"group_vars/{kind}", slurm_node_config=hardware, **({"slurm_pam_adopt": True} if number == 1 else {})
        )
    gpus = [{"NodeName": "x[1-2]", "Name": "gpu", "File": "/dev/nvidia[0-1]"}]
    variables("group_vars/ml", slurm_detect_gpus=True)
    variables("host_vars/ctl", slurm_gres_config=gpus)
    variables("host_vars/login1", slurm_bin_dir="/opt/slurm/bin")
    variables("host_vars/n0150", slurm_node_config={"Weight": 7, "State": "DRAIN"})
    variables("host_vars/ml4", slurm_node_config={"NodeName": "trainer"})
    queues = {"default": {"capacity": "2w", "acl_submit_applications": "*"}, "shared": {"capacity": "1w"}}
    for team in TEAMS:
        leaves = ["etl", f"{team}_adhoc", *["old"] * (team == "sales" and not is_changed)]
        children = {leaf: {"capacity": "1w"} for leaf in leaves}
        queues[team] = {"capacity": "1w", "acl_submit_applications": f" {team}", "queues": children}
    queues["shared"]["queues"] = {
        "ranked": {
            "capacity": "1w",
            "acl_submit_applications": "*",
            "acl_application_max_priority": "[user=ann max_priority=5]",
        },
        "closed": {"capacity": "1w", "acl_submit_applications": "bo", "state": "STOPPED"},
        "frozen": {"capacity": "1w", "acl_submit_applications": "bo", "max-parallel-apps": 0},
    }
    root = {"acl_submit_applications": " ", "acl_administer_queue": " ", "queues": queues}
    variables("group_vars/yarn_resourcemanager", yarn_queues={"root": root}, yarn_cluster_size=SIZE, yarn_user="hadoop")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    site = Inventory(folder / "inventory")
    declare(site, is_changed=False)
    site.succeeds("render", "-e", f"render_dir={folder}/before")
    declare(site, is_changed=True)
    site.page = report(site, folder, "-e", f"diff_base={folder}/before")
    return site


def explained(site, name):
    """The words of explain's table, with the files named as the page names them."""
    output = site.succeeds("explain", "-e", f"explain={name}").output
    table = re.search(r"^SETTING .*\n((?:.+\n)+)", output, re.MULTILINE)[1]
    folder = str(site.folder).removeprefix(f"{ROOT}/")
    return sorted(table.replace(f"{folder}/", "").replace(folder, "(inventory)").replace("overrode", "").split())


def filtered(browser, text):
    browser.type(f"{SETTINGS} input", text)
    return [" ".join(row.split()) for row in visible(browser, f"{SETTINGS} tbody tr")]


def test_a_nodes_name_gives_what_explain_prints(browser, site):
    browser.open(site.page)
    # Inside a range, with host_vars, with a paired address and another host's GPUs, by its other name, and no node.
    for name in ("n1157", "n0150", "x2", "ml4", "login1", "n0150.RealMemory"):
        assert sorted(" ".join(filtered(browser, name)).split()) == explained(site, name), name
    assert "NodeAddr of x2 10.0.0.12" in " ".join(filtered(browser, "X2"))
    assert filtered(browser, "weight n0150") == ["Weight of n0150 7 host_vars/n0150.yml:2"]
    assert filtered(browser, "nodeaddr")[0].startswith("NodeAddr of x[1-8] 10.0.0.[11-18]")


def test_a_node_of_the_example_is_found(browser, tmp_path):
    example = Inventory(ROOT / "examples/gpu-site")
    browser.open(report(example, tmp_path))
    assert sorted(" ".join(filtered(browser, "c057")).split()) == explained(example, "c057")


def test_gpus_that_are_still_to_be_detected_are_not_counted_as_none(browser, site):
    browser.open(site.page)
    assert visible(browser, ".totals dd")[3] == "≥ 4"
    assert [rows(browser, ".partitions")[name][-2] for name in ("ml", "batch")] == ["unknown", "0"]
    assert rows(browser, ".groups")["ml"][2] == "unknown: CPUs, memory, GPUs"
    assert filtered(browser, "ml1.Gres")[0].startswith("Gres of ml1 (measured)")


def test_who_may_submit_is_whom_explain_admits(browser, site):
    browser.open(site.page)
    assert [row[1] for path, row in rows(browser, ".people").items() if "shared" in path] == [
        "the user ann",
        "It rejects every application, because root.shared.closed is stopped.\nIts ACLs admit the user bo",
        "It starts no application, because the max-parallel-apps of root.shared.frozen is 0.\n"
        "Its ACLs admit the user bo",
    ]
    site.succeeds("explain", "-e", "yarn_submitter=bo").says(
        "root.shared.ranked no no its acl_application_max_priority allows only the user ann",
        "root.shared.closed no no root.shared.closed is stopped",
        "none starts, because the max-parallel-apps of root.shared.frozen is 0",
    )


def test_plain_variables_have_their_lines_and_no_default_that_stands_for_none(browser, site):
    browser.open(site.page)
    assert filtered(browser, "slurm_pam_adopt") == [
        f"slurm_pam_adopt of n[0101-0200] true group_vars/{KINDS[1]}.yml:7 false (defaults)"
    ]
    assert filtered(browser, "slurm_user_id") == ["slurm_user_id (the first free one) (defaults)"]
    assert filtered(browser, "slurm_dynamic_node") == ["slurm_dynamic_node false (defaults)"]
    of_yarn = "#settings .list:last-of-type"
    for name in ("yarn_user", "yarn_cluster_size"):
        browser.type(f"{of_yarn} input", name)
        assert sorted(" ".join(visible(browser, f"{of_yarn} tbody tr")).split()) == explained(site, name)


def past_the_edge(browser):
    edge = "document.documentElement.clientWidth + 1"
    is_past = f"e.checkVisibility() && (e.getBoundingClientRect().right > {edge} || e.scrollWidth > e.clientWidth + 1)"
    return [text for text in each(browser, "th, td, dd, li, .scroll", f"{is_past} && e.innerText") if text]


def broken_words(browser):
    """The runs of letters and digits that lie on two lines."""
    return browser.evaluate("""(() => {
      const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), found = [];
      while (walker.nextNode()) {
        const text = walker.currentNode;
        for (const word of text.parentNode.checkVisibility() ? text.data.matchAll(/[A-Za-z0-9]{2,}/g) : []) {
          range.setStart(text, word.index);
          range.setEnd(text, word.index + word[0].length);
          if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) found.push(word[0]);
        }
      }
      return found;
    })()""")


@pytest.mark.parametrize("width", [360, 768, 900, 1280])
def test_every_name_and_figure_is_in_sight_and_no_word_is_broken(browser, site, width):
    browser.open(site.page, width=width, height=3000)
    browser.screenshot(SCREENSHOTS / f"width-{width}.png")
    assert past_the_edge(browser) == []
    assert broken_words(browser) == []
    assert rows(browser, ".partitions")["batch"][-5:] == ["1,200", "144,000", "1.8 PiB", "0", "1 day 12 h"]


def test_a_print_has_every_column_and_row_and_names_its_filters(browser, site):
    browser.open(site.page)
    browser.type(f"{SETTINGS} input", "MaxSubmitJobs")
    browser.as_printed(scheme="dark")
    browser.screenshot(SCREENSHOTS / "printed.png")
    assert past_the_edge(browser) == []
    assert broken_words(browser) == []
    assert (len(visible(browser, ".access tbody tr")), len(visible(browser, f"{SETTINGS} tbody tr"))) == (31, 500)
    assert "user499" in visible(browser, ".access")[0]
    (note,) = set(each(browser, ".list", "getComputedStyle(e, '::before').content")) - {"none"}
    assert "filter “MaxSubmitJobs”: 500 of 1," in note
    assert browser.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_queues_of_one_name_are_told_apart_by_their_paths(browser, site):
    browser.open(site.page)
    browser.type(".list:has(.queues) input", "etl")
    assert visible(browser, ".queues tbody th") == [f"root.{team}.etl" for team in TEAMS]


def test_a_filter_still_holds_after_going_back_and_after_a_reload(browser, site):
    browser.open(site.page)
    found = filtered(browser, "n0150")
    browser.click("nav a")
    browser.leave()
    for come_back in (browser.back, browser.reload):
        come_back()
        assert each(browser, f"{SETTINGS} input", "e.value") == ["n0150"]
        assert [" ".join(row.split()) for row in visible(browser, f"{SETTINGS} tbody tr")] == found


def test_what_is_closed_is_marked_and_time_limits_have_units(browser, site):
    browser.open(site.page)
    assert [(row[0], row[-1]) for row in rows(browser, ".partitions").values()] == [
        ("batch default 1 node out of service", "1 day 12 h"),
        ("short 1 node out of service", "1 h"),
        ("interactive_visualisation DOWN", "30 min"),
        ("ml", "unlimited"),
        ("cloud hidden", "unlimited"),
    ]


def test_the_risks_of_a_change_come_first(browser, site):
    browser.open(site.page)
    assert [line.partition(": ")[2] for line in visible(browser, "#changes > :nth-child(2).risks li")] == [
        "Removing the partition old can end jobs, so the run checks the queue first",
        "access: all 500 users (user0, user1, user10, user100, user101 and 495 more) lose the partition old",
        "stop, drain and remove root.sales.old",
        "the inventory no longer has this cluster, and no run touches it",
    ]
    assert "Plan for archive (YARN)" in visible(browser, "#changes h3")
    assert len(visible(browser, ".plan .risk")) == 4 < len(visible(browser, ".plan li"))


def test_the_count_is_that_of_the_matching_rows(browser, site):
    browser.open(site.page)
    total = re.fullmatch(r"300 of (1,\d+)", *visible(browser, f"{SETTINGS} output"))[1]
    filtered(browser, "MaxSubmitJobs")
    assert visible(browser, f"{SETTINGS} output") == [f"500 of {total} match, the first 300 are shown"]
    browser.click(f"{SETTINGS} button")
    assert visible(browser, f"{SETTINGS} output") == [f"500 of {total} match"]
    assert filtered(browser, "nothing-like-it") == []
    assert visible(browser, f"{SETTINGS} output") == [f"0 of {total} match"]


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks_for(browser, site, scheme):
    browser.open(site.page, width=1280, height=3000, scheme=scheme)
    browser.screenshot(SCREENSHOTS / f"{scheme}.png")
    pairs = browser.evaluate("""[...new Set([...document.querySelectorAll("body *")].flatMap((e) => {
      if (!e.checkVisibility() || ![...e.childNodes].some((node) => node.data?.trim())) return [];
      const fills = (at) => getComputedStyle(at).background.match(/rgb\\(.*?\\)/g);
      let behind = e;
      while (!fills(behind)) behind = behind.parentNode;
      return fills(behind).map((fill) => `${getComputedStyle(e).color}|${fill}`);
    }))]""")
    ranges = {pair: sorted(map(luminance, pair.split("|"))) for pair in pairs}
    assert len(ranges) > 8
    assert [pair for pair, (dark, light) in ranges.items() if (light + 0.05) / (dark + 0.05) < 4.5] == []
