minor_changes:
  - layered - The new lookup ``batchyard.cluster.layered`` merges every definition of any variable for a host, role defaults included.
    ``below=`` takes further layers, such as an OS map.
  - explain - With ``-e explain_host=HOST``, it says where each value of a variable of your own roles came from.
  - merge_layers - ``merge_by`` merges lists of records by a key, so that a higher layer changes or removes one record.
  - merge_layers - Removing a key, an item or a record that no lower layer has gives a warning. Errors name the file and the line.
  - merge_layers - Large maps merge several times as fast.
  - hostlist_expand - It also takes a list of hostlists.
  - slurm_validate - ``content`` checks a text, such as a template's result, and ``dest`` says where that will be installed.
  - yarn_validate - A ``previous`` file that does not exist, as on a first install, is the warning ``first-install``. It used to be an error.
bugfixes:
  - layers - A play's own definition of a layered variable is no longer lost when ``import_playbook`` gives another, nor is one in a
    file of ``vars_files`` that is a list of maps.
