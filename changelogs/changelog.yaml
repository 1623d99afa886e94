---
ancestor: null
releases:
  0.1.0:
    changes:
      breaking_changes:
        - slurm - A controller whose saved state belongs to another accounting database
          no longer gets an empty one. Restore the database, or set ``slurm_allow_empty_database``.
        - slurm - As under galaxyproject.slurm, an execution host that a list in ``slurm_nodes``
          does not declare is not a node. Put it in ``slurm_compute`` to keep it as
          one.
        - slurm - From Slurm 25.05, ``slurm_topology`` beside a topology.yaml is an
          error. Keep one of the two.
        - slurm - Run ``site`` once before you rely on ``slurm_prune_accounts=declared``.
          That run records the declared accounts.
        - slurm - The first run restarts slurmrestd once, so that it listens only
          on ``slurm_rest_listen``.
        - yarn - A change that removes queues that Hadoop created on demand needs
          ``yarn_allow_queue_removal``.
      major_changes:
        - The playbook ``adopt`` writes an inventory from a running Slurm cluster,
          its files, or YARN's queues. Inventories for galaxyproject.slurm are accepted
          too.
        - The playbook ``site`` installs and converges Slurm clusters, with munge,
          accounting, slurmrestd, GPUs and topology. Each change is validated, planned,
          rehearsed and verified, and is rolled back if it fails.
        - The playbook ``site`` manages the CapacityScheduler queues of existing YARN
          ResourceManagers.
        - The playbooks ``doctor``, ``history``, ``maintain``, ``rotate_keys``, ``upgrade``,
          ``backup``, ``restore`` and ``image`` operate a Slurm cluster.
        - The playbooks ``render``, ``diff``, ``explain`` and ``validate`` check an
          inventory or hand-written files without contacting a host. The callback
          ``findings`` prints their findings for CI.
        - The roles ``slurm``, ``munge`` and ``yarn`` converge Slurm, munge and YARN
          in your own playbooks.
      release_summary: The first release. It turns a layered inventory into working
        Slurm clusters and YARN queues. It needs ansible-core 2.16 or newer, and nothing
        else. The porting guide concerns only sites that ran an earlier checkout.
    fragments:
      - first.yml
    modules:
      - description: Drain Slurm nodes for maintenance, or resume them
        name: slurm_node
        namespace: ''
      - description: Check Slurm's configuration files without Slurm
        name: slurm_validate
        namespace: ''
      - description: Check a capacity\-scheduler.xml without Hadoop
        name: yarn_validate
        namespace: ''
    plugins:
      callback:
        - description: Print each finding on one line, for CI systems, editors and
            Git hooks
          name: findings
          namespace: null
      filter:
        - description: Expand a Slurm hostlist into host names
          name: hostlist_expand
          namespace: null
        - description: Fold host names into a Slurm hostlist
          name: hostlist_fold
          namespace: null
        - description: Merge layers of settings, so that each holds only what differs
          name: merge_layers
          namespace: null
    release_date: '2026-12-30'
  0.2.0:
    changes:
      breaking_changes:
        - adopt - A password in YARN's properties is no longer copied into the inventory.
          Define the vaulted variable that the warning ``adopt-password-needed`` names.
          That code replaces ``adopt-copies-password``.
        - backup - An archive is named after ClusterName, and no longer after ``slurm_cluster``.
          Change any script that looks for the old name. To find the newest archive,
          use ``ls -t``.
        - layers - A doubled sign at the end of a key, as in ``g++``, is part of its
          name, in inventories and in ``merge_layers``. To change a list whose own
          name ends in one sign, such as ``a+``, give the whole list as ``a+!``.
        - layers - A file of variables that Ansible passes over, as it does ``group_vars/all.yml``
          beside a folder ``group_vars/all``, is the error ``file-hidden``. Move it
          into the folder to use its settings, or remove it.
        - merge_layers - A key that is left blank above the lowest layer is an error,
          as in an inventory. It used to delete all that the key inherited. Remove
          the key, or write ``null`` to delete.
        - merge_layers - A null in the lowest layer stays in the result, and a key
          whose value is ``omit`` keeps what it inherits. To drop such a key, set
          it to ``null`` in a higher layer.
        - render - A vaulted value is now written as ``(hidden)`` in every rendered
          file, as a password already was, and a vaulted file of ``slurm_files`` is
          left out whatever its mode. If you copy rendered files to hosts, run ``site``
          instead, or take the setting out of the vault. ``diff`` still sees a changed
          vaulted value, and needs the vault passwords with which ``diff_base`` was
          rendered.
        - restore - A job that may have run since the backup is held and named, and
          the finding ``jobs-repeated`` is gone. Release such jobs with ``scontrol
          release``.
        - restore - A key that no host has any more is made anew, because the backup's
          may have been rotated away. After a restore that warns of ``key-renewed``,
          hand out new tokens for the REST API.
        - slurm - A ``HealthCheckProgram`` in ``slurm_config`` runs every 300 seconds.
          Without ``HealthCheckInterval`` it never ran. To keep it off, remove it.
        - slurm - A ``StateSaveLocation`` that a reboot empties is refused, and doctor
          names it. That is one under ``/run``, ``/var/run``, ``/tmp`` or ``/dev/shm``,
          or on any tmpfs. Name a folder on a disk and run ``site``, which copies
          the state there and keeps the jobs.
        - slurm - A ``content`` in ``slurm_files`` that Jinja takes from a vault through
          ``hostvars``, a lookup or ``set_fact`` now counts as vaulted, so only SlurmUser
          can read the file. Give it a ``mode`` if users must read or run it, as for
          a TaskProlog.
        - slurm - A change after which nobody's job without options could start is
          refused, also where another partition or QOS would still start it, and where
          AllowQos or DenyQos is the cause. If that is meant, give the options that
          jobs need in ``slurm_proof_job``, or run once with ``-e slurm_allow_lockout=true``.
        - slurm - A change is refused if its rehearsal runs out of time or memory
          while there are jobs or reservations. Run again, or set ``slurm_rehearse``
          to false.
        - slurm - A change that lets a pending job preempt a running one is refused.
          Hold the pending job, wait, or set ``slurm_allow_job_loss``.
        - slurm - A change to scripts, plugins or confinement needs a test job on
          each kind of node. On a full cluster it waits for a free CPU, and is refused
          if none comes. Set ``slurm_drain_timeout`` to wait longer, or ``slurm_allow_untested``
          to go ahead.
        - slurm - A cluster that confines its jobs refuses a new node without usable
          cgroups, where it used to stop confining every job. Enable cgroups on that
          node, or set ``ProctrackType``.
        - slurm - A list in ``AccountingStorageTRES`` no longer replaces ``gres/gpu``,
          and each resource that a limit or a weight names is added to it. To leave
          one out, list it under ``AccountingStorageTRES-``.
        - slurm - A lower MaxJobCount or OverTimeLimit, or a limit that ends running
          jobs, is refused while the daemon that could show the jobs at risk is stopped.
          Start it with a run that leaves the change out, or set ``slurm_allow_job_loss``.
        - slurm - A lower ResvOverRun that would end a running job is refused, and
          so is turning on OverMemoryKill while jobs run. Wait for the jobs, or set
          ``slurm_allow_job_loss``.
        - slurm - A name with capitals in ``slurm_users`` adds ``PreserveCaseUser``
          to slurmdbd.conf, and slurmdbd restarts once. Where the Unix name is in
          lower case, write it so.
        - slurm - A partition that names an account or QOS which does not exist is
          refused where Slurm would admit more people for it. Correct the name, declare
          it, or take it off the partition.
        - slurm - A program setting that names a folder, a file of ``slurm_files``
          that cannot be run, or a pattern that misses the scripts in its folder is
          refused. So are a relative path where Slurm needs a full one, a key of ``acct_gather.conf``
          whose plugin is not loaded, an invisible character in a name or around a
          value in YAML, and a comment after a value in an INI inventory. Correct
          the line that the error names.
        - slurm - A run is refused with ``controller-silent`` or ``database-silent``
          while slurmctld or slurmdbd runs and does not answer. To repair a daemon
          that hangs, stop it with ``systemctl stop`` and run ``site``.
        - slurm - A user's default account no longer follows the order of ``accounts``.
          To move it, set ``DefaultAccount``.
        - slurm - A vaulted TaskProlog, TaskEpilog, SrunProlog, SrunEpilog or cli_filter.lua
          needs a ``mode``. Without one it was readable only by SlurmUser, so it failed
          for every user. Take the secret out of it, or set ``mode`` to ``"0755"``.
        - slurm - Beside the groups of galaxyproject.slurm, a host that has ``slurm_roles``
          but none of Slurm's groups is an error. It used to be left out in silence.
          Add it to a group, or remove its ``slurm_roles``.
        - slurm - Each partition's DefMemPerCPU follows from its own nodes, so a small
          node no longer lowers it for the whole cluster. A running cluster keeps
          the figures that it has, but ``render`` and a new cluster give a partition
          of larger nodes more. To have one figure everywhere, set ``DefMemPerCPU``
          in ``slurm_config``.
        - slurm - Files in ``plugstack.conf.d`` of ``slurm_files`` get a ``plugstack.conf``
          that includes them, on each host that has none. Remove those whose plugins
          should not be loaded.
        - slurm - On a cluster that has run, a plan needs its id if it renames the
          cluster, takes a host from another cluster, turns off accounting, the enforcing
          of limits or the confining of jobs, removes every declared partition, or
          removes more than a tenth, and more than five, of the nodes or users. To
          make such a change, run the command that the refusal prints, which adds
          ``-e slurm_plan_id=ID``. A pipeline can read the id from ``--check``. Hosts
          that leave through ``slurm_retired`` need no id.
        - slurm - The test job runs as the user ``nobody``, and no longer as root.
          If your prolog or job filter needs a real user, name one in ``slurm_proof_user``,
          or in ``proof_user`` of ``slurm_node``.
        - slurm - Two ``slurm_files`` with the same ``setting`` are an error where
          Slurm takes one program. Only the later one ran, so remove ``setting`` from
          the other.
        - slurm - ``QOS+`` and ``QOS-`` without a lower layer now change the list
          that the association inherits. To replace that list, write ``QOS``.
        - slurm - ``site`` no longer starts slurmdbd on an external database that
          lacks the cluster. Restore the database, or set ``slurm_allow_empty_database``.
        - slurm - ``site`` refuses to start slurmctld after a restore that stopped
          halfway. Run the restore again.
        - slurm - ``slurm_prune_accounts=true`` now also clears a ``MaxTRESRunMins``
          limit that was set by hand. Declare it first.
        - slurm - ``slurm_prune_accounts`` is now ``declared`` by default, so the
          first run removes the users, accounts, QOS, limits and privileges that the
          inventory once declared and no longer does. Run ``site --check`` first,
          and declare again what should stay. ``slurm_prune_accounts=false`` removes
          nothing.
        - slurm - apt no longer removes Slurm's packages to make way for a library.
          To remove one yourself, add ``--allow-remove-essential``, or first put its
          host into ``slurm_retired``.
        - slurm, munge, yarn - A variable whose name is nearly one of the collection's
          is an error if nothing reads it and its value would do for the real variable.
          So is such a group, if the real group lacks one of its hosts. Run ``render``
          to find them. Correct each name, or list it in ``slurm_own_names`` or ``yarn_own_names``
          to keep it.
        - upgrade - Where the release in ``slurm_version`` is still on offer beside
          a newer one, ``upgrade`` stays on it, installs its patch releases and warns.
          To move on, change ``slurm_version`` before the upgrade instead of after
          it.
        - yarn - A change after which an application would wait for ever, or be killed
          at the next restart, is refused. The error ``application-loss`` replaces
          the warning ``queue-stranded``. If that is meant, run with ``-e yarn_allow_application_loss=true``.
        - yarn - A change that brings in a node label which the cluster lacks is refused.
          First add the label with ``yarn rmadmin -addToClusterNodeLabels``.
        - yarn - A change that no refresh makes whole, such as another resource calculator
          or leaving legacy queue mode, is refused as ``refresh-unlike-restart``.
          Stop the ResourceManagers, run the playbook, and start them.
        - yarn - From Hadoop 3.3, a refresh makes a reservable queue reject applications,
          so it is refused while the reservation system is on. Stop the ResourceManagers,
          run the playbook, and start them, or run with ``-e yarn_allow_application_loss=true``.
        - yarn - A refresh that would take the guarantee of a busy queue made from
          a ``leaf-queue-template`` is refused. Turn on the monitor ``QueueManagementDynamicEditPolicy``
          in yarn-site.xml, or run with ``-e yarn_allow_application_loss=true``.
        - yarn - On an inventory with only YARN, ``slurm_plan_id`` and the playbooks
          that are only for Slurm, such as ``backup``, fail where they did nothing.
          Use ``yarn_plan_id``, and take those playbooks out of your timers.
      bugfixes:
        - No hint suggests a name of the opposite meaning, such as ``OverMemoryKill``
          for ``NoOverMemoryKill``.
        - adopt - A ``slurmdbd.conf`` that states an ``AuthType`` or ``SlurmUser``
          which ``slurm.conf`` leaves out is adopted.
        - adopt - What only an inventory refuses is reported once, at its own line.
        - backup, restore and upgrade - They work where root has a password in ``~/.my.cnf``,
          with another database login than the backup's, on MySQL with GTIDs, and
          with StateSaveLocation on NFS with root_squash.
        - diff - It now names the new users, keys, directories and logs of a change,
          and the preparing of MariaDB, as a live plan does.
        - diff - a YARN cluster that was removed whole, or that lost all its queues,
          was not mentioned.
        - examples - In ``gpu-site`` the fair shares and the priority of a QOS now
          order jobs. They had no weight.
        - explain - A list of groups that has a space, given as ``-e "yarn_submitter_groups=a,
          b"``, no longer ends at that space.
        - image - Each service user gets a uid of its own. Without ``slurm_user_id``,
          it gets the one that it has on the controller, and an image in which it
          already has another is refused.
        - layers - A play's own definition of a layered variable is no longer lost
          when ``import_playbook`` gives another, nor is one in a file of ``vars_files``
          that is a list of maps.
        - layers - The error for a name that ends in ``+`` or ``-`` says how to write
          that name.
        - merge_layers - A layer that is passed as an argument is an error that shows
          the right call. It used to be lost.
        - merge_layers - Ranges, tuples, a map's keys or values, and ``omit`` are
          accepted.
        - render - the report counted GPUs that are still to be detected as none,
          and ignored ``acl_application_max_priority``.
        - render - with nested groups, the report could differ from one run to the
          next.
        - restore - A backup that was made while ``scontrol --version`` failed can
          be restored.
        - restore - A job that the database knows to have ended does not run again,
          and keeps its record.
        - restore - A running job that an upgrade's backup has as pending is not killed
          without ``slurm_allow_job_loss``.
        - restore - After the database alone is restored, slurmctld restarts, and
          new jobs are booked to their own users.
        - restore - Job numbers are not given out again, and runaway jobs are closed.
          The same holds for ``site`` on a controller that has lost its state while
          the database lives.
        - rotate_keys - No job is lost when a switch of keys outlasts SlurmdTimeout,
          on configless nodes too, or when the run is killed in it.
        - rotate_keys - On a large cluster slurmctld is stopped while the hosts switch
          keys. A switch that outlasted SlurmdTimeout used to take nodes down and
          end their jobs.
        - slurm - A DefaultQOS that its association may not use is refused before
          anything changes.
        - slurm - A QOS list that was made by hand with ``+`` or ``-`` is compared
          and restored as it is.
        - slurm - A change is rehearsed even while a job is in ``PrologSlurmctld``.
          The rehearsal was skipped with a warning.
        - slurm - A change of an account's limits or QOS reaches the users of its
          sub-accounts at once. From Slurm 23.11 to 24.11 they kept the old ones until
          the next reconfigure.
        - slurm - A configless cluster can go from auth/slurm to munge, also in a
          rollback. Its nodes lose the slurm.key with which slurmd would ask for its
          files.
        - slurm - A configless node outside ``--limit`` that has kept its old slurm.conf,
          as on a full disk, no longer counts as verified.
        - slurm - Turning ``slurm_configless`` on no longer leaves a busy node's slurmd
          hanging for a minute, which requeued the jobs that were starting there.
        - slurm - On Slurm 22.05, a node that Slurm has drained is no longer taken for
          an administrator's after a reconfigure. A rollback left such a node drained.
        - slurm - A configless node that misses a change or its rollback is told again,
          before it counts as failed.
        - slurm - A configless slurmd takes changes where ``SlurmdSpoolDir`` has ``%n``.
          Those nodes' slurmd restarts once.
        - slurm - A failure quotes only those lines of a daemon's log that bear on
          it.
        - slurm - A file in ``slurm_files`` that no daemon reads restarts none.
        - slurm - A limit with a fraction, such as ``mem=1.5T``, is set, and a DefaultQOS
          can move together with the lists that have it.
        - slurm - A new GRES, and any change to one that is only a count, is no longer
          refused on busy nodes.
        - slurm - A new ``StateSaveLocation`` also gets the scripts of the pending
          jobs.
        - slurm - A node that slurmctld has made FUTURE is brought back. The rule
          on removed nodes, and ``slurm_node``, see FUTURE nodes and the cloud nodes
          that Slurm 22.05 hides.
        - slurm - A rehearsal or any other step ends when ansible-playbook is killed,
          although Ansible's workers outlive it.
        - slurm - A removed user or association that still has jobs is barred and
          loses its privileges. A later run removes it, and the rest of the change
          goes ahead.
        - slurm - A removed user's scrontab entries are disabled, and a barred association
          loses each QOS that overrides the bar and that its jobs do not use. The
          warning ``bar-ineffective`` names whoever can still submit.
        - slurm - A restore that loads the accounting database names the privileges
          in it that the inventory does not declare.
        - slurm - A rollback also resumes a node whose slurmd the run had started,
          if the run's test job has drained it.
        - slurm - A rollback gives no privilege back, keeps none that the failed change
          added, and loses no usage, coordinator role or WCKey.
        - slurm - A rollback restores slurmdbd before slurmctld, also where the change
          had turned accounting off. slurmctld could die when it started first.
        - slurm - A run names the users whose jobs a change would keep from starting,
          as with ``MaxJobs=0``.
        - slurm - A run whose ``--limit`` keeps a changed script from nodes says so,
          and is refused if slurm.conf changes too.
        - slurm - A site's own ``TaskPlugin`` keeps the ``task/cgroup`` that pam_slurm_adopt
          needs, and slurmdbd's ``AuthAltTypes`` and ``AuthAltParameters`` keep what
          REST needs.
        - slurm - A slow answer from slurmctld or slurmdbd no longer turns off a rule,
          the trial submissions, the test job, the job count or the keeping of closed
          partitions. The question is asked again for a minute.
        - slurm - A user whose Unix account is created after the user was declared
          can submit jobs after the next run of ``site``, and no longer up to an hour
          later. ``accounts`` and ``doctor`` warn of such a user.
        - slurm - A user whose Unix name has capitals can submit jobs where associations
          are enforced.
        - slurm - After a new resource in ``AccountingStorageTRES``, slurmctld is
          loaded a second time. It could otherwise count usage that does not exist,
          and hold jobs at a limit that they had not reached.
        - slurm - An array task that is requeued during a change no longer counts
          as lost.
        - slurm - Before Slurm 23.11, slurmrestd starts on a cluster without accounting.
        - slurm - Changing a user's only account, or renaming an account, removes
          only the old association.
        - slurm - Each host that a run writes to counts as changed, also with ``--check``.
        - slurm - Every switch takes the same spellings as Ansible's own. With ``slurm_install_packages=off``,
          a host no longer refreshes its package lists, and ``slurm_remeasure`` takes
          ``yes`` and ``no``.
        - slurm - Hosts find a setting anywhere on its line, and follow continued
          lines and escapes. A stopped cluster could be planned as a new one.
        - slurm - One run installs a cluster with a limit on a GPU or a licence, or
          adds the resource and its limit to a live one.
        - slurm - Partitions that were closed with scontrol stay closed when a run
          starts a slurmctld that was stopped or has crashed, and when ``maintain``
          reboots the controller.
        - slurm - Pruning never deletes a QOS or an account that a partition names,
          and a partition whose QOS does not exist is refused.
        - slurm - The plan names changes to DownNodes, NodeSet, FrontendName and PowerAction.
        - slurm - The settings of accounts, users and QOS no longer show in the controller's
          process list.
        - slurm - The summary counts the warnings that were printed before, and no
          longer repeats them.
        - slurm - The test job runs on Slurm 21.08.
        - slurm - The warning ``jobs-stranded`` also names pending jobs that lose
          their QOS, and heterogeneous jobs under sched/builtin.
        - slurm - Where a local connection takes the controller's tasks to a node,
          as under ansible-pull, the error says so.
        - slurm - Where no topology is the ``cluster_default``, a new or renamed file
          no longer changes which one Slurm uses.
        - slurm - With auth/slurm, a cluster whose slurmdbd is on another host than
          slurmctld can be installed with its accounts in one run. Its controller
          gets sackd, so that sacctmgr works there while slurmctld is stopped.
        - slurm - ``AccountingStorageEnforce=2`` no longer gives the warning ``limits-unenforced``.
        - slurm - ``maintain`` looks for jobs again just before a reboot, so a node
          that somebody has resumed loses none.
        - slurm - ``site`` and ``doctor`` name the nodes that a failed or killed ``maintain``
          has left drained.
        - slurm - ``slurm_allow_job_loss`` cancels scrontab jobs under ``explicit_scancel``,
          and reports only the jobs that were cancelled.
        - slurm - ``slurm_pam_adopt`` had no effect on a working node that already
          had the PAM module's package, so every user could still log in there. Run
          ``site`` once to add the rules. It also adds them again after the PAM files
          were replaced.
        - slurm - a ``slurm_gres_config`` with a line for each of thousands of nodes
          took minutes to read.
        - slurm - rotate_keys refuses an inventory that lacks a working node, which
          it would lock out.
        - slurm - with preemption on, the time to plan a change grew with the square
          of the queue's length, and now grows with its length.
        - slurm, yarn - A vaulted value that cannot be decrypted gets an error with
          its line, which asks for the vault password.
        - slurm, yarn, munge - A slice of a sliced AWX job is refused, because its
          inventory has only some of the hosts. A workflow that has the name of one
          of its job templates looks the same to a playbook, and must be renamed.
        - slurm_node - A task that fails after it has drained or resumed a node reports
          the change.
        - slurm_validate - A ``PlugStackConfig`` that is also the ``SlurmdLogFile``
          is an error, because slurmd then fills its log and does not start. Another
          program or file of Slurm's that is also a log or a PID file gets a warning.
        - slurm_validate - In a copy of ``/etc/slurm``, an Include by an absolute
          path reads the copy's file, which went unchecked.
        - upgrade - A package that apt-mark, a pin, versionlock or an exclude keeps
          back is found before any daemon stops, and each host's versions are checked
          after the installation. A locked cluster used to be restarted and reported
          as upgraded.
        - yarn - A change from weights to percentages, to a weight of 0, or that takes
          a label from a queue now ends with the shares that a restart would give.
          A run compares the absolute capacities, and repairs those that an earlier
          run left wrong.
        - yarn - A change no longer prints a warning about a collection reference
          on ansible-core 2.16.
        - yarn - A run no longer takes the default reservation of a reservable queue
          for a queue that should be gone.
        - yarn - Starting a stopped reservable queue also starts its reservations, which
          went on rejecting applications.
        - yarn - A standby gets new queues before the active ResourceManager does,
          so a failover during a change loses no application.
        - yarn - The size of a cluster with node labels is read from the ResourceManager
          for each label.
        - yarn - ``changed`` is true for each host, under ``--check`` too. A run prints
          fewer tasks, and no warning twice.
        - yarn - ``yarn.http.policy`` is read in any letter case, as Hadoop reads
          it.
        - yarn_validate - A preemption order policy or threshold on which the ResourceManager
          does not start is an error, and so is a refresh that relies on a new ``allow-zero-capacity-sum``.
        - yarn_validate - A reservable queue whose limits make Hadoop reject every
          application gets the warning ``queue-rejects-all``. Its ``maximum-applications``
          and user limits were left out of the answers on who may run what.
        - yarn_validate - From Hadoop 3.3 on, a reservable queue under the reservation
          system gets the warning ``hadoop-defect``, because Hadoop rejects applications
          that do not name it by its full path.
      major_changes:
        - The lookup ``layered`` gives any role the collection's layers.
        - slurm - Accounts take their users from Unix groups, a leaver loses access
          at once, and reservations are declared. The playbook ``accounts`` applies
          these alone, also from a timer.
        - slurm - On a configless cluster, a change reaches and is verified on every
          node through the servers alone.
        - slurm - The plan and ``explain`` say who may run what. A plan that takes
          much away needs its id.
        - yarn - Queues are moved with their running applications, and the mutable
          stores are managed.
      minor_changes:
        - A message that refuses a variable shows its value, unless that is vaulted.
          One about broken YAML names an invisible character.
        - Runs are faster. The control machine keeps its compiled code and packed
          modules in ``~/.ansible/batchyard-bytecode``, and each host its compiled
          code in ``/run/batchyard-bytecode``. Either folder may be deleted at any
          time.
        - The manual has new how-to pages for courses and leavers, a group's own nodes,
          licences, allocation periods, downtimes, changes made by hand, nightly backups
          and Prometheus.
        - adopt - ``adopt_host`` reads a ResourceManager. The inventory has ``yarn_hadoop_version``,
          and JSON rules as YAML.
        - backup - ``slurm_backup_keep`` says how many of a cluster's archives stay
          in ``slurm_backup_dest``.
        - diff - the report and the Markdown start with the risks to jobs and access.
        - explain - With ``-e explain_host=HOST``, it says where each value of a variable
          of your own roles came from.
        - explain - With ``slurm_submitter`` it shows where a user may run Slurm jobs,
          under which limits, and where each was set. With ``slurm_submitter_job``
          it says whether that job is accepted and can start, or what stops it.
        - explain - it also knows the variables that each host may set, such as ``slurm_pam_adopt``,
          and YARN's plain variables.
        - hostlist_expand - It also takes a list of hostlists.
        - image - Its plan has the words of site's plan, so a directory or a log is
          created and not written.
        - layered - The new lookup ``batchyard.cluster.layered`` merges every definition
          of any variable for a host, role defaults included. ``below=`` takes further
          layers, such as an OS map.
        - merge_layers - Large maps merge several times as fast.
        - merge_layers - Removing a key, an item or a record that no lower layer has
          gives a warning. Errors name the file and the line.
        - merge_layers - ``merge_by`` merges lists of records by a key, so that a
          higher layer changes or removes one record.
        - render - The report has a table of who may run what on Slurm.
        - render - the report's filters find a node by its name, with the answer that
          ``explain`` gives. The page fits a phone and a sheet of paper, marks closed
          partitions and queues, and gives time limits with units.
        - slurm - A declared user without a Unix account gets the warning ``user-unknown``,
          and doctor names undeclared privileges.
        - slurm - A file that was edited by hand is copied to ``/var/lib/batchyard/replaced``
          before a run replaces or removes it.
        - slurm - A flag, PreemptMode, AdminLevel or TRES that Slurm would refuse
          is an error offline, and so is a setting that the release lacks.
        - slurm - A host's full name stands for its node in partitions, NodeSets,
          switches, ``DownNodes``, ``SuspendExcNodes`` and ``slurm_gres_config``.
        - slurm - A new or changed HealthCheckProgram is run once, and the change
          is rolled back if it drains a working node.
        - slurm - A run shows fewer tasks, and a host that fails shows its cause at
          once, with no ``...ignoring``.
        - slurm - A script or a fragment in ``slurm_files`` that nothing runs or includes
          gets a warning.
        - slurm - An account takes its users from the Unix groups in ``unix_groups``,
          primary groups included.
        - slurm - Coordinators, WCKeys and every other setting of sacctmgr can be
          declared, and adopt carries them over, with relative QOS lists and names
          that have capitals.
        - slurm - From Slurm 24.11, new nodes' lines in gres.conf and in the topology
          take a reconfigure, and no restart. So adding nodes to a configless cluster
          reaches only those nodes, the controller and the login hosts.
        - slurm - Runs of ``site`` that repair different nodes, and change no shared
          file, go on side by side. After one is killed, the next restarts only those
          nodes' daemons.
        - slurm - Slurm's packages are pinned to their release under apt and dnf,
          so that only ``upgrade`` moves a host to another. Patch releases still arrive.
          The first run on an existing cluster adds the pin, and restarts nothing.
        - slurm - The plan and ``diff`` say who gains or loses an account, a partition,
          a QOS or a privilege, and which limits change.
        - slurm - The plan gives the earlier values of limits, and the settings that
          change in slurmdbd.conf.
        - slurm - The playbook ``batchyard.cluster.accounts`` applies only accounts,
          users, QOS and reservations, through the controller alone. With nothing
          to do it makes one call, so it suits a timer.
        - slurm - The test job launches a step with srun, over two nodes where it
          can. The summary says where it ran, and where it did not.
        - slurm - Warnings name accounts, QOS, partitions and Unix groups that nothing
          defines, and policy that has no effect, such as Fairshare without PriorityWeightFairshare.
        - slurm - Where several releases are on offer, ``slurm_version`` chooses for
          a first install, and a new host or an image gets the controller's release.
        - slurm - With ``--limit slurm_controller`` on a configless cluster, every
          node is verified.
        - slurm - ``--diff`` shows the lines of ``slurm_files`` and of edits by hand,
          unless they are private or come from a vault.
        - slurm - ``Licenses`` may be a map from names to counts, also in a reservation,
          so that a layer can change one count.
        - slurm - ``maintain`` holds only its own nodes. Backups, changes of accounts,
          and repairs or maintenance of other nodes go on meanwhile.
        - slurm - ``maintain`` works on each node once it is free, with at most ``slurm_maintain_batch``
          out of service. One long job no longer holds up a whole batch.
        - slurm - ``slurm_maintain_nodes`` takes inventory groups.
        - slurm - ``slurm_reservations`` declares reservations, recurring ones too.
          Removing or shrinking one goes through the job guard, ``adopt`` carries
          them over, and ``doctor`` reports where they have drifted.
        - slurm - ``suspended`` bars a user's new jobs, ``accounts`` may be a list,
          and ``Partition`` a map with limits for each.
        - slurm - ``upgrade`` refuses a required SPANK plugin that the new release
          cannot load, before it stops anything.
        - slurm, munge - Each entry file of the role starts with a list of its stages,
          their hosts, and what follows a failure.
        - slurm, munge, yarn - Every message shortens a long list in the same words,
          as in "a, b and 3 more".
        - slurm_validate - A ``RestrictedCoresPerGPU`` that keeps its node from taking
          jobs gets a warning, and so does a node with more boards than sockets.
        - slurm_validate - Settings that do nothing without another one get a warning,
          throughout ``slurm.conf``, ``cgroup.conf`` and ``slurmdbd.conf``. So do
          an ``oci.conf`` that Slurm would reject, ``MaxArraySize`` above ``MaxJobCount``,
          and ``GANG`` on a partition.
        - slurm_validate - Warns of ``PriorityUsageResetPeriod=NOW``, which clears
          all usage at every reconfigure, and of metrics that slurmctld would serve
          to nobody.
        - slurm_validate - ``content`` checks a text, such as a template's result,
          and ``dest`` says where that will be installed.
        - yarn - A run ends with a summary. ``yarn_plan_id``, ``history``, ``doctor``
          and ``doctor_dest`` work as for Slurm.
        - yarn - The mutable stores leveldb, zk, fs and memory are managed through
          the ResourceManager.
        - yarn - The plan and ``diff`` give each queue's guarantee before and after,
          wherever it changes, and say when absolute resources add up to more than
          the cluster has.
        - yarn - The plan shows each guarantee that changes, and lists the settings
          for a stopped ResourceManager too.
        - yarn - With ``moved_from``, a queue is renamed or moved together with its
          running applications.
        - yarn - ``yarn_allow_queue_removal`` may be a list of the queues that may
          go.
        - yarn_validate - A ``previous`` file that does not exist, as on a first install,
          is the warning ``first-install``. It used to be an error.
        - yarn_validate - New warnings for a mapping that never applies or leads to
          a stopped queue, a limit or a priority that another setting overrules, an
          absolute ``leaf-queue-template`` that a recovery leaves at 0, and a refresh
          that keeps an old share.
        - yarn_validate - ``capacity-sum`` points at the queue that was added or changed,
          and gives figures that add up.
      release_summary: This release manages a cluster's people as well as its machines,
        has safer defaults, and has run on a thousand busy nodes. To upgrade,
        first run ``render``, which names the lines of the inventory that must change.
        Then run ``site --check`` and read the plan, above all what it removes from
        the accounts. Then run ``site``. The porting guide has the step for each change
        of behaviour. All that 0.1.0 has stored on the hosts and in backups is opened
        as it is.
      security_fixes:
        - backup - git ignores the archives, which hold the cluster's keys. If one
          was committed earlier, run ``rotate_keys``.
        - restore - A rotated key does not come back, nor does a user or privilege
          that the inventory has dropped since.
        - restore, adopt - The copies in Ansible's temporary folder are removed when
          the run is killed.
        - slurm - A test job or trial submission of an ordinary user no longer inherits
          the play's environment.
        - slurm - The options in ``slurm_proof_job`` no longer show in the controller's
          process list.
        - slurm - The warning ``key-exposed`` also names vaulted files in the inventory's
          folder, which Ansible decrypts and may print.
        - slurm - What a daemon quotes of a vaulted file, as in a syntax error, is
          hidden in the output and in the history.
        - slurm, yarn - A run stops if ansible-core does not say where values were
          written, because vaulted ones could not be told apart.
        - slurm, yarn - A run that is terminated or killed leaves nothing decrypted
          in the collection's temporary files.
        - slurm, yarn - A value that Jinja takes from a vault through ``hostvars``,
          a lookup or ``set_fact`` counts as vaulted.
        - slurm, yarn - A vaulted value, its other spellings and the value that it
          replaces no longer show in plans, findings, diffs, the report, doctor's
          file or the history. The same holds for a YARN property that is named like
          a password. Delete renderings that an earlier release made of an inventory
          with vaulted settings.
        - slurm, yarn - The collection's modules use pipelining unless the site has
          set that option, so their arguments are in no file.
        - slurm, yarn - The hosts' answers are not printed at ``-vvv``, and the modules'
          arguments are not written to the hosts' logs.
        - yarn - Properties of yarn-site.xml such as ``x.storepass`` and ``x.token``
          no longer leave the ResourceManager's host.
    fragments:
      - access-guard.yml
      - accounts.yml
      - backup-and-restore.yml
      - compiling.yml
      - explain-access.yml
      - held-packages.yml
      - idle-settings.yml
      - images-and-switches.yml
      - key-switch.yml
      - large-sites.yml
      - layered.yml
      - long-queues.yml
      - maintain-window.yml
      - merge-layers.yml
      - node-warnings.yml
      - one-plan.yml
      - pam-rules.yml
      - pinned-release.yml
      - rehearsal-prolog.yml
      - release.yml
      - report.yml
      - reservable-limits.yml
      - reservations.yml
      - secrets.yml
      - shared-files.yml
      - silent-daemons.yml
      - silent-losses.yml
      - site-jobs.yml
      - sliced-jobs.yml
      - taking-much-away.yml
      - test-job.yml
      - what-a-run-shows.yml
      - whole-sites.yml
      - yarn-live.yml
      - yarn-shares.yml
    plugins:
      lookup:
        - description: Merge every definition of a variable, so that each holds only
            what differs
          name: layered
          namespace: null
    release_date: '2027-01-04'
