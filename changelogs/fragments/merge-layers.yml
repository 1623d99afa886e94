breaking_changes:
  - merge_layers - A key that is left blank above the lowest layer is an error, as in an inventory. It used to delete all that
    the key inherited. Remove the key, or write ``null`` to delete.
  - merge_layers - A null in the lowest layer stays in the result, and a key whose value is ``omit`` keeps what it inherits.
    To drop such a key, set it to ``null`` in a higher layer.
  - layers - A doubled sign at the end of a key, as in ``g++``, is part of its name, in inventories and in ``merge_layers``.
    To change a list whose own name ends in one sign, such as ``a+``, give the whole list as ``a+!``.
bugfixes:
  - merge_layers - A layer that is passed as an argument is an error that shows the right call. It used to be lost.
  - merge_layers - Ranges, tuples, a map's keys or values, and ``omit`` are accepted.
  - layers - The error for a name that ends in ``+`` or ``-`` says how to write that name.
