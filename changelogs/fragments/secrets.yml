---
breaking_changes:
  - >-
    render - A vaulted value is now written as ``(hidden)`` in every rendered file, as a password already was, and a vaulted file
    of ``slurm_files`` is left out whatever its mode. If you copy rendered files to hosts, run ``site`` instead, or take the
    setting out of the vault. ``diff`` still sees a changed vaulted value, and needs the vault passwords with which
    ``diff_base`` was rendered.
  - >-
    slurm - A ``content`` in ``slurm_files`` that Jinja takes from a vault through ``hostvars``, a lookup or ``set_fact`` now
    counts as vaulted, so only SlurmUser can read the file. Give it a ``mode`` if users must read or run it, as for a TaskProlog.
security_fixes:
  - >-
    slurm, yarn - A vaulted value, its other spellings and the value that it replaces no longer show in plans, findings, diffs,
    the report, doctor's file or the history. The same holds for a YARN property that is named like a password. Delete
    renderings that an earlier release made of an inventory with vaulted settings.
  - slurm - What a daemon quotes of a vaulted file, as in a syntax error, is hidden in the output and in the history.
  - slurm, yarn - A value that Jinja takes from a vault through ``hostvars``, a lookup or ``set_fact`` counts as vaulted.
  - slurm, yarn - A run that is terminated or killed leaves nothing decrypted in the collection's temporary files.
  - slurm, yarn - The collection's modules use pipelining unless the site has set that option, so their arguments are in no file.
  - slurm, yarn - The hosts' answers are not printed at ``-vvv``, and the modules' arguments are not written to the hosts' logs.
  - slurm, yarn - A run stops if ansible-core does not say where values were written, because vaulted ones could not be told apart.
  - yarn - Properties of yarn-site.xml such as ``x.storepass`` and ``x.token`` no longer leave the ResourceManager's host.
  - slurm - The warning ``key-exposed`` also names vaulted files in the inventory's folder, which Ansible decrypts and may print.
  - slurm - The options in ``slurm_proof_job`` no longer show in the controller's process list.
  - restore, adopt - The copies in Ansible's temporary folder are removed when the run is killed.
bugfixes:
  - slurm, yarn - A vaulted value that cannot be decrypted gets an error with its line, which asks for the vault password.
