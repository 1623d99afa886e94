---
security_fixes:
  - A password in a URL or in a list of parameters, as in ``JobCompLoc`` or ``JobCompParams``, is hidden in rendered
    files, messages, plans and diffs.
bugfixes:
  - A partition whose name is empty or has a comma is an error. A switch, block or NodeSet that no hostlist can name is
    a warning.
  - An inventory with 65,537 nodes is refused from Slurm 24.11.
  - Too many nodes, oversized hostlists and YAML aliases that stand for too many values are refused before they are
    expanded.
  - A ``src`` in ``slurm_files`` or a ``munge_key_file`` that is too large, unreadable or cannot be decrypted is an
    error with its place and cause.
  - A key of ``slurm_files`` that is the folder of another key is an error.
