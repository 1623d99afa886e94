from pathlib import Path

from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.calculator import Amount
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.hadoop.versions import Hadoop
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.judge import judge_documents
from ansible_collections.batchyard.cluster.plugins.module_utils._yarn.reading.xmlfile import read_file, read_xml

from tests.judges.hadoop.case import xml

TWO = {"root.queues": "default,dev", "root.default.capacity": "60", "root.dev.capacity": "40"}


def verdict_on(settings, version="3.5", previous=None, site=None, size=None):
    """Settings are XML, a file, or short property names with their values, the first of which is on line 3."""
    hadoop = Hadoop(version)

    def read(source, name):
        if isinstance(source, Path):
            return read_file(str(source), hadoop)
        return None if source is None else read_xml(xml(source) if isinstance(source, dict) else source, name, hadoop)

    others = {"previous": read(previous, "old.xml"), "site": read(site, "site"), "size": size and {"": Amount(*size)}}
    return judge_documents(read(settings, "new.xml"), hadoop, **others)


def codes(verdict):
    return [finding.code for finding in verdict.findings]
