"""A request's steps in the order in which its host takes them, each with the fields that it reads."""

_KEY_STEPS = {"switch": "switch_key", "switch_back": "switch_key_back", "discard_copies": "discard_key_copies"}
_COMMON = "holder serial config_dir bin_dir was_down closed_by_hand drain_seconds allows_job_loss declared_drained"


def ordered(call, request):
    if call == "host":
        return {"is_rollback": request.get("is_rollback", False), "steps": list(_of_host(request))}
    if call == "controller":
        common = {name: request[name] for name in (*_COMMON.split(), "required_states", "behind")}
        return {**common, "steps": [step for do in request["steps"] for step in _of_controller(do, request)]}
    return request


def _of_host(request):
    def whole(key, do=None):
        return [{"do": do or key, **request[key]}] if key in request else []

    yield from ({"do": "create_user", **user} for user in request.get("users", ()))
    for key in ("check_backup", "check_database", "check_external_database"):
        yield from whole(key)
    touched = [*request.get("stop", ()), *request.get("retire", ()), *(d["name"] for d in request.get("restart", ()))]
    touched += [path["path"].rpartition("/")[2] for path in request.get("files", {}).get("paths", ())]
    if "database" in request or {"slurmdbd", "slurmdbd.conf"}.intersection(touched):
        yield {"do": "await_conversion"}
    yield from whole("shared_state", "check_shared_state")
    if request.get("decode_credential"):
        yield {"do": "decode_credential"}
    yield from ({"do": do, "unit": name} for do in ("stop", "retire") for name in request.get(do, ()))
    yield from (*whole("depart"), *whole("backup", "back_up"), *whole("dump", "dump_database"))
    yield from whole("files", "write_files")
    if request.get("reset"):
        yield {"do": "put_files", "paths": request["reset"]}
    if restore := request.get("restore"):
        change, files, suffices = restore.values()
        yield {"do": "restore_files", "change": change, "verified": files, "verified_suffices": suffices}
    for key in request.get("keys", ()):
        if key["step"] in _KEY_STEPS:
            yield {"do": _KEY_STEPS[key["step"]], "path": key["path"]}
        else:
            yield {"do": f"{key['step']}_key", "name": key["name"], "path": key["path"], "owner": key["owner"]}
    if "ports" in request:
        yield {"do": "open_ports", "ports": request["ports"]}
    yield from (*whole("database", "prepare_database"), *whole("load", "load_database"))
    if "transfer" in request:
        yield {"do": "clear_transfer_folder"}
    if "clear_timer" in request:
        yield {"do": "clear_timer"}
    yield from ({"do": "enable", "unit": name} for name in request.get("enable", ()))
    for do in ("restart", "start"):
        for daemon in request.get(do, ()):
            yield {"do": do, "daemon": {**daemon, "port": 0} if daemon["name"] == "slurmdbd" else daemon}
            if daemon["name"] == "slurmdbd":
                yield from ({"do": "await_conversion"}, {"do": "confirm_slurmdbd", "daemon": daemon})
    yield from whole("timer", "set_timer")


def _of_controller(do, request):
    def step(name, *keys, source=request, **fields):
        return {"do": name, **{key: source[key] for key in keys}, **fields}

    change, archive = request.get("change"), request.get("archive")
    if do in ("rehearse", "rehearse_upgrade"):
        if do == "rehearse":
            yield step("parse_files", "files", source=change)
        else:
            yield step("download_upgrades", "packages", source=request["rehearsal"]["files"])
        yield step("check_test_user", user=request["submissions"]["job"]["user"])
        if "rehearsal" in request:
            may_wait = do == "rehearse" and bool(request["drain_seconds"])
            yield step("rehearse", "rehearsal", "submissions", scope=change["scope"], may_wait=may_wait)
    elif do == "begin":
        pending = {key: value for key, value in change["pending"].items() if key != "cleared"}
        yield step(do, scope=change["scope"], pending=pending)
    elif do == "finish":
        yield step(do, "files", "machines", "partitions", "vaulted", source=change)
    elif do == "verify_rollback":
        yield step("verify_rollback", "verification")
        if "accounts" in request:
            yield step("restore_accounts", "accounts")
        yield step("finish_rollback")
    elif do == "declare_awaited_limits":
        yield from (step("await_controller", "verification"), step(do, "accounts"))
    elif do == "delete_nodes":
        yield step(do, nodes=request["deleted_nodes"])
    elif do == "save_state":
        yield step(do, "cluster", "slurm_version", "state_directory", "keys", "stops", source=archive)
    elif do == "load_state":
        yield step(do, "slurm_user", "state_directory", "keys", "new_keys", "discarded_keys", source=archive)
    elif do == "recall_accounts":
        yield step(do, "accounts", source=archive)
    elif do == "mend_queue":
        yield step(do, **request["queue"])
    else:
        fields = {
            "lock": ("abandoned_run", "breaks_lock"),
            "try_submissions": ("submissions",),
            "keep_partitions": ("partitions",),
            "guard_rollback": ("scope",),
            "drain": ("scope", "verification"),
            **dict.fromkeys(("reconfigure", "restore_partitions", "verify"), ("verification",)),
            **dict.fromkeys(("await_batch", "resume_batch"), ("maintenance", "verification")),
            **dict.fromkeys(("drain_batch", "finish_maintenance"), ("maintenance",)),
        }
        keys = ("accounts",) if do.endswith("_accounts") else fields.get(do, ())
        yield step(do, *keys)
