"""The roles' plain variables, with their types. `make generate` writes the tables from the argument specs."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple


class Option(NamedTuple):
    """A plain variable, whose type is its default's. Where that is true or false, the choices are further values."""

    default: Any
    choices: tuple[str, ...] = ()
    # Whether it takes true and false although its default is one of the choices.
    is_flag: bool = False


# Generated from here on.
SLURM = {
    "slurm_cluster": Option("cluster"),
    "slurm_profile": Option("shared", ("shared", "cloud")),
    "slurm_version": Option(""),
    "render_os": Option("Debian-13"),
    "slurm_install_packages": Option(True),
    "slurm_package_source": Option("", ("", "distribution", "epel", "openhpc", "schedmd")),
    "slurm_config_dir": Option("/etc/slurm"),
    "slurm_bin_dir": Option(""),
    "slurm_user_id": Option(0),
    "slurm_remeasure": Option([]),
    "slurm_allow_job_loss": Option(False),
    "slurm_drain_timeout": Option(0),
    "slurm_rehearse": Option(True),
    "slurm_allow_lockout": Option(False),
    "slurm_allow_untested": Option(False),
    "slurm_proof_user": Option(""),
    "slurm_proof_job": Option([]),
    "slurm_proof_timeout": Option(90),
    "slurm_tolerated_failures": Option("1%"),
    "slurm_break_lock": Option(False),
    "slurm_manage_database": Option(True),
    "slurm_prune_accounts": Option("declared"),
    "slurm_rest_listen": Option("127.0.0.1:6820"),
    "slurm_configless": Option(False),
    "slurm_detect_gpus": Option(False),
    "slurm_dynamic_node": Option(False),
    "slurm_pam_adopt": Option(False),
    "slurm_pam_exempt_groups": Option([]),
    "slurm_rotate": Option([]),
    "slurm_upgrade_batch": Option(20),
    "slurm_own_names": Option([]),
    "slurm_plan_id": Option(""),
    "slurm_allow_empty_database": Option(False),
    "slurm_maintain_nodes": Option([]),
    "slurm_maintain_tasks": Option(""),
    "slurm_maintain_reboot": Option(False),
    "slurm_maintain_batch": Option(1),
    "slurm_maintain_reason": Option("maintenance"),
    "slurm_reboot_timeout": Option(1800),
    "slurm_backup_dest": Option(""),
    "slurm_backup_keep": Option(0),
    "slurm_backup_stop": Option(False),
    "slurm_backup_src": Option(""),
    "slurm_restore_state": Option(True),
    "slurm_image_keys": Option(False),
    "doctor_dest": Option(""),
}
MUNGE = {
    "munge_key": Option(""),
    "munge_key_file": Option(""),
    "slurm_cluster": Option("cluster"),
}
YARN = {
    "yarn_cluster": Option("cluster"),
    "yarn_allow_queue_removal": Option([]),
    "yarn_allow_application_loss": Option(False),
    "yarn_plan_id": Option(""),
    "doctor_dest": Option(""),
    "yarn_drain_timeout": Option(300),
    "yarn_uncompared_settings": Option([]),
    "yarn_own_names": Option([]),
    "yarn_hadoop_version": Option(""),
    "yarn_conf_dir": Option(""),
    "yarn_command": Option(["yarn"]),
    "yarn_user": Option(""),
    "yarn_kerberos_principal": Option(""),
    "yarn_kerberos_keytab": Option(""),
    "yarn_web_url": Option(""),
    "yarn_ca_file": Option(""),
}
FlagName = Literal[
    "slurm_install_packages",
    "slurm_allow_job_loss",
    "slurm_rehearse",
    "slurm_allow_lockout",
    "slurm_allow_untested",
    "slurm_break_lock",
    "slurm_manage_database",
    "slurm_configless",
    "slurm_detect_gpus",
    "slurm_dynamic_node",
    "slurm_pam_adopt",
    "slurm_allow_empty_database",
    "slurm_maintain_reboot",
    "slurm_backup_stop",
    "slurm_restore_state",
    "slurm_image_keys",
    "yarn_allow_application_loss",
]
NumberName = Literal[
    "slurm_user_id",
    "slurm_drain_timeout",
    "slurm_proof_timeout",
    "slurm_upgrade_batch",
    "slurm_maintain_batch",
    "slurm_reboot_timeout",
    "slurm_backup_keep",
    "yarn_drain_timeout",
]
TextName = Literal[
    "slurm_cluster",
    "slurm_profile",
    "slurm_version",
    "render_os",
    "slurm_package_source",
    "slurm_config_dir",
    "slurm_bin_dir",
    "slurm_proof_user",
    "slurm_tolerated_failures",
    "slurm_prune_accounts",
    "slurm_rest_listen",
    "slurm_plan_id",
    "slurm_maintain_tasks",
    "slurm_maintain_reason",
    "slurm_backup_dest",
    "slurm_backup_src",
    "doctor_dest",
    "munge_key",
    "munge_key_file",
    "yarn_cluster",
    "yarn_plan_id",
    "yarn_hadoop_version",
    "yarn_conf_dir",
    "yarn_user",
    "yarn_kerberos_principal",
    "yarn_kerberos_keytab",
    "yarn_web_url",
    "yarn_ca_file",
]
ListName = Literal[
    "slurm_remeasure",
    "slurm_proof_job",
    "slurm_pam_exempt_groups",
    "slurm_rotate",
    "slurm_own_names",
    "slurm_maintain_nodes",
    "yarn_allow_queue_removal",
    "yarn_uncompared_settings",
    "yarn_own_names",
    "yarn_command",
]
