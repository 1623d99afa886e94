"""What is not particular to a scheduler. Modules import it before most else, so it also speeds up their imports.

Ansible sends a module as a zip file of source code, which Python would compile twice in every call.
"""

from __future__ import annotations

import os
import sys
from zipimport import zipimporter

from .._bytecode import Finder, private_folder

if isinstance(_archive := sys.modules[__name__].__loader__, zipimporter):
    # On a running system /run is in memory. In an image it is not, and what is left there would be shipped.
    _folder = private_folder("/run/batchyard-bytecode") if os.path.isdir("/run/systemd/system") else ""
    sys.meta_path.insert(0, Finder(_archive.get_data, _folder))
