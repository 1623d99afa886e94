---
minor_changes:
  - yarn_validate - It returns who may submit to and kill in each queue, and with ``cluster_size`` what each queue gets.
  - yarn_validate - It warns of queues that nobody can use or that start no application, and of mappings that lead there.
    A ``user-limit-factor`` of -1 before Hadoop 3.4 is now ``queue-rejects-all``.
  - explain - ``yarn_submitter`` shows where a user's application lands, and where that user may submit and kill.
  - yarn - The plan and ``diff`` say who gains or loses access, and whose applications will land elsewhere. The report
    shows access, mappings and sizes.
bugfixes:
  - yarn_validate - Templates, monitors and intervals on which a running ResourceManager exits or stops scheduling are
    errors. They used to pass.
