"""Calls the slurmrestd of a lab's host, on that host's own loopback."""

import json

_REQUEST = """
import json, sys, urllib.error, urllib.request
path, headers, body = json.load(sys.stdin)
headers["Content-Type"] = "application/json"
request = urllib.request.Request("http://127.0.0.1:6820" + path, json.dumps(body).encode(), headers)
try:
    print(urllib.request.urlopen(request).read().decode())
except urllib.error.HTTPError as error:
    print(json.dumps({"refused": error.code, "body": error.read().decode()}))
"""


def submit_over_rest(site, token, host="ctl"):
    headers = {"X-SLURM-USER-NAME": "deploy", "X-SLURM-USER-TOKEN": token} if token else {}
    api = {"22.05": 38, "24.11": 40, "26.05": 44}[site.sh(host, "sinfo -V").split()[-1][:5]]
    job = {"current_working_directory": "/tmp", "environment": {"PATH": "/bin"} if api == 38 else ["PATH=/bin"]}
    request = [f"/slurm/v0.0.{api}/job/submit", headers, {"script": "#!/bin/sh\ntrue", "job": job}]
    site.sh(host, "cat >/tmp/request.py", stdin=_REQUEST)
    return json.loads(site.sh(host, "python3 /tmp/request.py", stdin=json.dumps(request)))
