---
bugfixes:
  - rotate_keys - No job is lost when a switch of keys outlasts SlurmdTimeout, on configless nodes too, or when the run is killed in it.
