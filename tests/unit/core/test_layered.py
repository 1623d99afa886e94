"""The lookup layered and its explain, through the real ansible-playbook."""

import json
import os
import random
import re
import textwrap

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.batchyard.cluster.plugins.plugin_utils._ansible.ansible_releases import has_lost_origin

from tests.layer_samples import expected_of, layer
from tests.playbooks import ROOT, Inventory

LOOKUP = "lookup('batchyard.cluster.layered', "
SEEDS = range(int(os.environ.get("SEED", "0")), int(os.environ.get("SEED", "0")) + int(os.environ.get("COUNT", "60")))
VAULT = VaultLib([("default", VaultSecret(b"sesame"))])


class Site(Inventory):
    """Its files are named from the playbook's folder, which is also the working directory."""

    def __init__(self, home):
        super().__init__(home / "inventory", checkout=home)
        self.env["ANSIBLE_COLLECTIONS_PATH"] = str(ROOT / "collections")
        self.put("ansible.cfg", "[defaults]\ntransport = local")
        self.put("inventory/hosts", "[web]\nw1\n[db]\nd1")

    def put(self, name, text):
        return self.write(f"../{name}", text.replace("LAYERED(", LOOKUP))

    def with_password(self):
        return f"--vault-password-file={self.put('password', 'sesame')}"

    def results(self, tasks, *options, **play):
        """For each host and task, the value of its `msg`, or the text of its error. Also the run's outcome."""
        self.put(
            "site.yml",
            yaml.safe_dump([{"hosts": "w1", "gather_facts": False, **play, "tasks": tasks}], width=999).replace(
                "LAYERED(", 'lookup("batchyard.cluster.layered", '
            ),
        )
        return self.run_site(*options)

    def run_site(self, *options):
        env = {
            "ANSIBLE_CALLBACK_PLUGINS": str(ROOT / "tests/callback_plugins"),
            "ANSIBLE_CALLBACKS_ENABLED": "messages",
        }
        record = self.checkout / "messages"
        record.write_text("")
        self.outcome = self.succeeds(self.checkout / "site.yml", *options, env={**env, "MESSAGES": str(record)})
        return [json.loads(line) for line in record.read_text().splitlines()]

    def check(self, cases, *options, **play):
        """Each expression gives its value. A tuple has the phrases of an error."""
        found = self.results([show(expression) for expression in cases], *options, **play)
        assert len(found) == len(cases)
        for (expression, expected), value in zip(cases.items(), found):
            if isinstance(expected, tuple):
                assert isinstance(value, str), (expression, value)
                assert all(phrase in value for phrase in expected), (expression, value)
            else:
                assert value == [expected], expression


def show(expression, **keywords):
    return {"debug": {"msg": f"{{{{ [{expression}] }}}}"}, "ignore_errors": True, **keywords}


def vaulted(text, indent=6):
    return "!vault |\n" + textwrap.indent(VAULT.encrypt(text).decode(), " " * indent)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


# Lowest first. Those that end in .yml are whole files.
SOURCES = [
    "roles/base/defaults/main.yml",
    "roles/app/defaults/main/1.yml",
    "roles/app/defaults/main/2.yml",
    "below",
    "all in the inventory",
    "web in the inventory",
    "inventory/group_vars/all.yml",
    "group_vars/all.yml",
    "inventory/group_vars/site.yml",
    "inventory/group_vars/web/1.yml",
    "inventory/group_vars/web/2.yml",
    "group_vars/web.yml",
    "w1 in the inventory",
    "inventory/host_vars/w1.yml",
    "host_vars/w1.yml",
    "play",
    "first.yml",
    "w1.yml",
    "roles/base/vars/main.yml",
    "roles/app/vars/main.yml",
    "outer block",
    "inner block",
    "task",
    "included.yml",
    "set_fact",
    "include",
    "extra.yml",
    "-e",
]


@pytest.mark.parametrize("way", ["roles", "import_role", "include_role"])
def test_seeded_layers_in_every_source_merge_as_the_reference_does(site, way):
    """Each layer names its source, so that Ansible's own choice confirms the order in which they are expected."""
    order = list(SOURCES)
    if way == "import_role":
        order.insert(order.index("outer block"), order.pop(order.index("include")))
    of = {source: {} for source in order}
    expected = []
    for seed in SEEDS:
        rng = random.Random(f"{way}{seed}")
        chosen = sorted(rng.sample(order, rng.choice([2, 3, 5, 9, len(order)])), key=order.index)
        for source in chosen:
            of[source][f"app{seed}"] = {**layer(rng, records=True), "source": source}
        winner = [source for source in chosen if source != "below"][-1]
        expected.append([expected_of([of[source][f"app{seed}"] for source in chosen]), winner])
    for number, source in enumerate(each for each in order if each.endswith(".yml")):
        text = yaml.safe_dump(of[source], sort_keys=False)
        forms = [text, "\ufeff" + text.replace("\n", "\r\n"), json.dumps(of[source])]
        site.put(source, forms[number % 3])
    web = {"vars": of["web in the inventory"], "hosts": {"w1": of["w1 in the inventory"]}}
    everything = {"vars": of["all in the inventory"], "children": {"site": {"children": {"web": web}}}}
    site.put("inventory/more.yml", yaml.safe_dump({"all": everything}))
    site.put("inventory/group_vars/db.yml", json.dumps({f"app{seed}": {"stray": 1} for seed in SEEDS}))
    site.put("roles/app/meta/main.yml", "dependencies: [base]")
    calls = (
        f"[{LOOKUP}'app{n}', below=[systems.app{n} | default(none)], merge_by='name'), app{n}.source]" for n in SEEDS
    )
    inner = {"block": [show(", ".join(calls), vars=of["task"])], "vars": of["inner block"]}
    before = [{"include_vars": "included.yml"}, {"set_fact": {"unused": 1, **of["set_fact"]}}]
    site.put("roles/app/tasks/main.yml", yaml.safe_dump([*before, {"block": [inner], "vars": of["outer block"]}]))
    play = {"vars": {**of["play"], "systems": of["below"]}, "vars_files": ["first.yml", "{{ inventory_hostname }}.yml"]}
    options = ["-e", "@extra.yml", "-e", json.dumps(of["-e"])]
    if way == "roles":
        (found,) = site.results([], *options, roles=[{"role": "app", **of["include"]}], **play)
    else:
        (found,) = site.results([{way: {"name": "app"}, "vars": of["include"]}], *options, **play)
    for seed, value, wanted in zip(SEEDS, found, expected, strict=True):
        assert value == wanted, seed


def test_jinja_in_a_layer_and_variables_of_every_shape(site):
    site.put(
        "roles/app/defaults/main.yml",
        """
        app:
          link: "{{ app_config.url }}/{{ app.name }}"
          url: "http://{{ inventory_hostname }}:{{ LAYERED('app').port }}"
          port: 80
          name: shop
          proxy:
          token: "{{ undef() }}"
          limits: "{{ base_limits }}"
        base_limits: {files: 1, jobs: 2}
        users: [{name: ada, uid: 1}, {name: bob}]
        itself: {a: 1}
        grown: {a: 1}
        word: low
        dated: {expires: 2030-01-02}
        held: "{{ LAYERED('dated') }}"
        emptied: {a: 1}
        """,
    )
    site.put("roles/app/vars/main.yml", """{app_config: "{{ LAYERED('app') }}", itself: "{{ LAYERED('itself') }}"}""")
    site.put(
        "inventory/group_vars/web.yml",
        """
        app:
          port: "{{ 8000 + 80 }}"
          name: "{{ absent | default(omit) }}"
          token: !unsafe "{{ kept }}"
          limits: {jobs: 3}
          80: [1, "{{ omit }}"]
        app__10_site: {site: 1}
        app__port: 1
        users: [{name: ada, shell: zsh}, {name-: bob}]
        itself: {b: 2}
        grown: "{{ grown | combine({'b': grown.a + 1}) }}"
        word: high
        emptied: null
        """,
    )
    site.put("page.j2", "{{ LAYERED('app').token }} {{ app_config.port }}")
    url = "http://w1:8080"
    app = {"link": f"{url}/shop", "url": url, "port": 8080, "name": "shop", "proxy": None, "token": "{{ kept }}"}
    cases = {
        "app_config": {**app, "limits": {"files": 1, "jobs": 3}, "80": [1], "site": 1},
        'lookup("template", "page.j2")': "{{ kept }} 8080",
        'LAYERED("users", merge_by="name")': [{"name": "ada", "uid": 1, "shell": "zsh"}],
        "itself": {"a": 1, "b": 2},
        'LAYERED("grown")': {"a": 1, "b": 2},
        'LAYERED("word")': "high",
        "held.expires | string": "2030-01-02",
        'LAYERED("emptied")': {},
        'LAYERED("absent", default=3)': 3,
        'LAYERED("absent", below={"a": 1})': {"a": 1},
        'query("batchyard.cluster.layered", "word", "grown")': ["high", {"a": 1, "b": 2}],
    }
    site.check(cases, roles=["app"])
    assert "WARNING" not in site.outcome.output


def test_each_host_gets_its_own_wherever_ansible_evaluates_jinja(site):
    site.put(
        "inventory/group_vars/all.yml",
        """{app: {a: all, who: "{{ inventory_hostname }}"}, m: "{{ LAYERED('app') }}"}""",
    )
    site.put("inventory/group_vars/web.yml", "app: {b: web}")
    site.put("inventory/group_vars/db.yml", "app: {b: db}")
    site.put("inventory/made.yml", "{plugin: constructed, compose: {app: \"{'c': 'made'}\"}}")
    site.put("roles/private/defaults/main.yml", "app: {d: private}")
    site.put("roles/private/tasks/main.yml", json.dumps([show("m.d")]))
    site.put(
        "vars_plugins/store.py",
        """
        from ansible.plugins.vars import BaseVarsPlugin
        class VarsModule(BaseVarsPlugin):
            def get_vars(self, loader, path, entities):
                return {"app": {"e": "store"}} if "all" in [each.name for each in entities] else {}
        """,
    )
    tasks = [
        show("m", name="Named {{ m.a }} and {{ m.b }}", changed_when=True, notify="handler", when="m.b == 'web'"),
        show("hostvars.d1.m"),
        show("m.who", delegate_to="d1"),
        show("m.a, m.b", loop=[{"b": "item"}], loop_control={"loop_var": "app"}),
        show("item.key", loop="{{ m | dict2items | selectattr('value', 'eq', 'all') }}"),
        {"include_role": {"name": "private"}},
        show("m.d is defined"),
    ]
    both = {"a": "all", "c": "made", "e": "store"}
    assert site.results(tasks, handlers=[show("m.b", name="handler")]) == [
        [{**both, "b": "web", "who": "w1"}],
        [{**both, "b": "db", "who": "d1"}],
        ["w1"],
        ["all", "item"],
        ["a"],
        ["private"],
        [False],
        ["web"],
    ]
    site.outcome.says("TASK [Named all and web]")


def test_a_value_may_list_what_its_peers_have(site):
    site.put("inventory/more", "[web]\nw[2:12]")
    site.put(
        "inventory/group_vars/web.yml",
        """
        m: "{{ LAYERED('app') }}"
        app: {port: 1, peers: "{{ groups.web | map('extract', hostvars, ['m', 'port']) | sum }}"}
        """,
    )
    site.put("inventory/host_vars/w7.yml", "app: {port: 100}")
    site.check({"m": {"port": 1, "peers": 111}}, vars_files=["{{ absent }}.yml"])


def test_vars_files_are_those_that_ansible_has_read(site):
    site.put("inventory/group_vars/all.yml", "stage: test")
    for stage in ("test", "live"):
        site.put(f"{stage}.yml", f"app: {{{stage}: 1}}")
    tasks = [{"set_fact": {"stage": "live"}}, show('app, LAYERED("app")')]
    assert site.results(tasks, vars_files=["{{ stage }}.yml"]) == [[{"test": 1}, {"test": 1}]]


def test_a_file_that_ansible_reads_twice_is_one_layer(site):
    site.put("roles/base/defaults/main.json", '{"base": {"proxy": null}}')
    site.put("roles/app/meta/main.yml", "dependencies: [{role: base, part: 1}, {role: base, part: 2}]")
    site.put("roles/app/defaults/main.yml", "app: {proxy: , users: [ada, bob, cy, di]}")
    site.put("roles/app/vars/main.yml", "app: {users-: [bob]}")
    site.put("group_vars/web.yml", "app: {users-: [di]}")
    (site.checkout / "inventory/group_vars").symlink_to(site.put("group_vars/all.yml", "app: {users-: [cy]}").parent)
    tasks = [{"include_vars": "group_vars/web.yml"}, show('LAYERED("app"), LAYERED("base")')]
    found = site.results(tasks, roles=["app", {"role": "app", "part": 2}])
    assert found == [[{"proxy": None, "users": ["ada"]}, {"proxy": None}]]
    assert "WARNING" not in site.outcome.output


def test_layers_in_ini_in_a_list_of_maps_and_around_an_imported_playbook(site):
    site.put("inventory/more", "[all:vars]\napp={'ini': 1, 'gone': 1}\n[web:vars]\napp={'gone': None}")
    site.put("listed.yml", "- app: {first: 1}\n  clash: {a: 1}\n- app: {second: 1}\n  clash: {a: {}}")
    tasks = [show('LAYERED("app")'), show('LAYERED("clash")')]
    play = {"hosts": "w1", "gather_facts": False, "vars": {"app": {"play": 1}}, "vars_files": ["listed.yml"]}
    site.put("inner.yml", yaml.safe_dump([{**play, "tasks": tasks}]).replace("LAYERED(", LOOKUP.replace("'", '"')))
    site.put("site.yml", "- {import_playbook: inner.yml, vars: {app: {imported: 1}}}")
    merged, clash = site.run_site()
    assert merged == [dict.fromkeys(["ini", "play", "imported", "first", "second"], 1)]
    assert re.search("listed.yml:4: clash.a is a map here but a single value at .*listed.yml:2", clash)


def test_the_merged_result_may_take_the_variables_own_name(site):
    defaults = "{proxy: , A+!: 1, users: [{name: ada, shell: }], tls: 1}"
    site.put("roles/app/defaults/main.yml", f"app: {defaults}\ngrown: {defaults}")
    site.put("inventory/group_vars/web.yml", """{app: {tls: true}, grown: "{{ grown | combine({'tls': true}) }}"}""")
    store = {"set_fact": {"app": '{{ LAYERED("app", merge_by="name") }}'}}
    tasks = [
        store,
        store,
        show("app"),
        show('LAYERED("grown", merge_by="name", explain="False")'),
        show("item", **{"with_batchyard.cluster.layered": "grown"}),
    ]
    expected = [{"proxy": None, "A+": 1, "users": [{"name": "ada", "shell": None}], "tls": True}]
    assert json.dumps(site.results(tasks, roles=["app"])) == json.dumps([expected] * 3)


def test_errors_and_removals_name_their_file_and_line(site):
    site.put(
        "roles/app/defaults/main.yml",
        """
        clash: {server: {port: 80}}
        blank: {server: {port: 80}}
        unnamed: {users: [{name: ada}]}
        hidden: {server: "{{ nowhere }}"}
        gone: {users: [{name: ada}], ports: [1]}
        whole: {a: 1}
        systems:
          Debian:
            server: text
        circle: "{{ LAYERED('clash', below=circular) }}"
        circular: {port: "{{ circle.port | default(1) }}"}
        """,
    )
    site.put(
        "inventory/group_vars/web.yml",
        """
        clash:
          server: 1
        blank:
          server:
            # port: 1
        unnamed:
          users:
            - nmae: ada
        hidden: {server: {port: 1}}
        broken: {a: "{{ nowhere }}", b: "{{ 1 + }}"}
        endless: {n: "{{ endless.n | default(0) + 1 }}"}
        gone:
          users-: [ada, zed]
          ports-: [2]
          typo: null
        whole:
        """,
    )
    site.check(
        {
            'LAYERED("clash")': ("web.yml:2: clash.server is a single value here but a map at", "main.yml:1"),
            'LAYERED("clash", below=[systems.Debian])': ("main.yml:9: clash.server is a single value",),
            'LAYERED("blank")': ("web.yml:4: blank.server is left blank",),
            'LAYERED("whole")': ("web.yml:16: whole is left blank",),
            'LAYERED("unnamed", merge_by="name")': ("web.yml:8: unnamed.users is merged by name",),
            'LAYERED("hidden")': ("main.yml:4: hidden.server cannot be evaluated: 'nowhere' is undefined",),
            'LAYERED("broken")': ("web.yml:10: broken.a cannot be", "web.yml:10: broken.b cannot be"),
            'LAYERED("endless")': ("web.yml:11: endless.n cannot be evaluated: it depends on its own value",),
            # Where a text has no origin, before 2.19, Ansible meets the loop before the lookup runs.
            "circle.port": ("loop" if has_lost_origin("") else "below= uses the merged clash",),
            'LAYERED("clsah")': ("Nothing defines clsah", "Did you mean clash?"),
            "LAYERED(whole)": ("a variable's name, in quotes",),
            'LAYERED("clash", belwo=1)': ("no option belwo",),
            'LAYERED("clash", below=[systems.Plan9])': ("Plan9",),
            'LAYERED("gone", merge_by="name")': {"users": [], "ports": [1]},
            '[{"u": [{"id": 1}]}, {"u-": [7]}] | batchyard.cluster.merge_layers(merge_by="id")': {"u": [{"id": 1}]},
        },
        roles=["app"],
    )
    site.outcome.says(
        "web.yml:13: gone.users has no item whose name is zed",
        "web.yml:14: gone.ports does not have 2",
        "web.yml:15: gone.typo is null",
        "layer 2: u has no item whose id is 7",
    )
    assert site.outcome.text.count("layer-removes-nothing") == 4


def test_a_secret_is_merged_and_never_shown(site):
    site.put("inventory/group_vars/all/vault.yml", VAULT.encrypt("one: hunter1\napp: {filed: hunter2}").decode())
    site.put(
        "inventory/group_vars/web.yml",
        textwrap.dedent("""
        two: TWO
        through: "{{ two }}"
        port: 80
        app:
          inline: THREE
          used: "x{{ one }}"
          indirect: "{{ hostvars.w1['o' ~ 'ne'] }}"
          itself: "{{ app.filed }}"
          open: "{{ inventory_hostname }}:{{ port }}"
          db_password: hunter6
        system: {given: "{{ through }}", plain: seen}
        failing: {a: "{{ system[through] }}", b: "{{ one | to_datetime }}", c: "{{ one ~ nowhere }}"}
        listed: {users: [{name: "{{ one }}", a: {}}], words: [a]}
        """)
        .replace("TWO", vaulted("hunter4"))
        .replace("THREE", vaulted("hunter3")),
    )
    site.put(
        "inventory/host_vars/w1.yml",
        """listed: {users: [{name: "{{ one }}", a: 1}], users-: ["{{ two }}"], words-: ["{{ two }}"]}""",
    )
    tasks = [
        {"set_fact": {"app": {"fact": "{{ item }}"}}, "loop": ["{{ two }}"], "no_log": True},
        show('LAYERED("app", below=system).values() | select("search", "unter") | list | length'),
        show('LAYERED("app", below=system, explain=true).splitlines()'),
        show('LAYERED("failing")'),
        show('LAYERED("listed", merge_by="name")'),
        show('[listed] | batchyard.cluster.merge_layers(merge_by="name") | length'),
    ]
    count, table, failing, listed, _ = site.results(tasks, site.with_password())
    assert "hunter" not in site.outcome.output
    assert count == [8]
    shown = dict(line.split()[:2] for line in table[0][1:])
    assert {name: value for name, value in shown.items() if value != "(hidden)"} == {
        "app.plain": "seen",
        "app.open": "w1:80",
    }
    assert failing.count("cannot be evaluated") >= 3
    assert "'nowhere' is undefined" in failing
    assert "listed.users.(hidden).a is a single value" in listed


def test_a_key_that_is_made_from_a_secret_is_never_shown(site):
    site.put(
        "inventory/group_vars/all.yml",
        f"token: {vaulted('hunter1')}" + """app: {owners: "{{ {token: {'name': 'ada'}, 'guest': {}} }}"}""",
    )
    site.put("inventory/group_vars/web.yml", """app: {owners: "{{ {token: 1} }}"}""")
    tasks = [show('LAYERED("app")'), show('LAYERED("app", explain=true)')]
    failure, (table,) = site.results(tasks, site.with_password())
    assert "hunter" not in site.outcome.output
    assert "app.owners.(hidden) is a single value" in failure
    assert "app.owners.guest" in table
    outcome = site.fails("explain", "-e", "explain=app explain_host=w1", site.with_password())
    outcome.says("app.owners.(hidden).name")
    assert "hunter" not in outcome.output


@pytest.mark.skipif(has_lost_origin(""), reason="Before 2.19, Ansible evaluates below= before the lookup runs.")
def test_jinja_in_below_fails_as_it_does_in_any_layer(site):
    system = """system:\n  port: "{{ nowhere }}"\n  user: "{{ {}[token] }}"\n"""
    site.put("inventory/group_vars/all.yml", f"{system}token: {vaulted('hunter1')}")
    site.put("inventory/group_vars/web.yml", "app: {port: 1}\nwhole: {port: 1, user: ada}")
    cases = {
        'LAYERED("app", below=[system])': ("all.yml:3: app.user cannot be evaluated",),
        'LAYERED("whole", below=[system])': {"port": 1, "user": "ada"},
    }
    site.check(cases, site.with_password())
    assert "hunter" not in site.outcome.output


def test_a_vault_without_its_password_fails_only_where_it_is_needed(site):
    site.put("inventory/group_vars/all.yml", f"app:\n  key: {vaulted('a')}other:\n  key: {vaulted('b')}")
    site.put("inventory/group_vars/web.yml", "other: {key: plain}")
    site.check({'LAYERED("app")': ("all.yml:2: app.key", "--ask-vault-pass"), 'LAYERED("other")': {"key": "plain"}})


def test_explain_finds_the_role_and_the_arguments_of_its_call(site):
    site.put("roles/base/defaults/main.yml", "app: {port: 1, users: [{name: ada}, {name: bob}]}")
    site.put("roles/shop/meta/main.yml", "dependencies: [base]")
    site.put("roles/shop/defaults/main.yml", "app: {port: 2}\nsystems: {RedHat: {port: 3}}")
    call = "LAYERED('app', merge_by='name', below=[systems[ansible_facts.os_family]])"
    site.put("roles/shop/tasks/main.yml", f'- debug: {{msg: "{{{{ {call} }}}}"}}')
    site.put("group_vars/web.yml", "app: {port: 4, users-: [bob]}")
    question = ["-e", "explain=app", "-e", "explain_host=w1"]
    site.succeeds("explain", *question, "-e", "render_os=Rocky-9").says(
        "For w1, with the role shop",
        "app.port 4 group_vars/web.yml:1 overrode 3 roles/shop/defaults/main.yml:2 "
        "overrode 2 roles/shop/defaults/main.yml:1 overrode 1 roles/base/defaults/main.yml:1",
        "app.users.bob.name (deleted) group_vars/web.yml:1",
    )
    site.put("roles/blog/defaults/main.yml", "app: {port: 5}")
    site.fails("explain", *question).says("Several roles define app: blog, shop", "explain_role")
    site.put("host_vars/w1.yml", "app: {port: {}}")
    site.fails("explain", *question, "-e", "explain_role=shop").says("below= is left out", "w1.yml:1: error: app.port")
    site.fails("explain", "-e", "explain=app", "-e", "explain_host=w11").says("no host w11. Did you mean w1?")


def test_explain_reads_a_role_as_ansible_does_and_says_what_it_cannot_know(site):
    site.put(
        "roles/shop/defaults/main.yml",
        """
        app:
          address: "{{ ansible_default_ipv4.address }}"
          motto: "{{ role_name }} {{ lookup('file', 'motto') }}"
          port: 1
        systems: {Debian: {port: 2}}
        users: [{name: ada}]
        alone: {a: 1}
        """,
    )
    site.put("roles/shop/files/motto", "open")
    call = 'lookup("batchyard.cluster.layered", "app", below=systems[ansible_os_family | default("")] | default({}))'
    tasks = json.dumps([show(call)])
    site.put("roles/shop/tasks/main.yml", f"# {{{{ LAYERED('app', below=[{{'port': 9}}]) }}}}\n{tasks}")
    site.put("roles/shop/tasks/notes", "").write_bytes(b"\xff\x00")
    site.put("roles/blog/defaults/main.yml", "blog:\n  app: 1")
    site.put("group_vars/web.yml", "users: [{name: bob}]")
    site.put("site.yml", """- {hosts: web, vars: {admins: "{{ LAYERED('users', merge_by='name') }}"}}""")

    def explain(question):
        return site.succeeds("explain", "-e", f"explain_host=w1 explain={question}")

    explain("app render_os=Debian-13").says(
        "app.address (unknown)", "known only in a play", "app.motto shop open", "app.port 2"
    )
    explain("app.port").says("app.port 1", "below= was evaluated without the host's facts")
    explain("users").says("users.ada.name", "users.bob.name")
    explain("alone").says("No call of the lookup was found")
