bugfixes:
  - upgrade - A package that apt-mark, a pin, versionlock or an exclude keeps back is found before any daemon stops, and each
    host's versions are checked after the installation. A locked cluster used to be restarted and reported as upgraded.
