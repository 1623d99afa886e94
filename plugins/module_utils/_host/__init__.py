"""What is not particular to a scheduler. Modules import it before most else, so it also speeds up their imports.

Ansible sends a module as a zip file of source code. Python compiles each file in it twice: once only to learn its name.
"""

from __future__ import annotations

import os
import sys
from zipimport import zipimporter


class _CompilingOnce(zipimporter):
    def get_filename(self, fullname: str) -> str:
        path = os.path.join(self.archive, self.prefix, fullname.rpartition(".")[2])
        return os.path.join(path, "__init__.py") if self.is_package(fullname) else f"{path}.py"


if isinstance(sys.modules[__name__].__loader__, zipimporter):
    sys.path_hooks.insert(0, _CompilingOnce)
