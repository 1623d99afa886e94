---
minor_changes:
  - Runs start sooner, because the control machine keeps the collection's bytecode in ``~/.ansible/batchyard-bytecode``.
