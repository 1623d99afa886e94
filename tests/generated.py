"""Tests keep the generated files current. `make generate` runs them with GENERATE set, which writes the files."""

import os

from tests.playbooks import ROOT

IS_GENERATING = bool(os.environ.get("GENERATE"))


def assert_current(name, text):
    path = ROOT / name
    if IS_GENERATING:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert path.read_text() == text, f"{name} is generated. Run `make generate`, and read the diff."
