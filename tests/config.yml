---
# For ansible-test, which would otherwise try modules on every Python that ansible-core supports.
modules:
  python_requires: ">=3.9"
