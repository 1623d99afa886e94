---
release_summary: The first release. The README and its manual describe it.
