"""The settings whose change loses every job, or cuts it off from the controller."""

# The values are Slurm's own defaults.
JOB_LOSS_SETTINGS = {
    "AuthType": "auth/munge",
    "ClusterName": "",
    "CredType": "cred/munge",
    "SelectType": "",
    "SlurmctldPort": "6817",
    "SlurmdPort": "6818",
    "SlurmdSpoolDir": "/var/spool/slurmd",
    "SlurmUser": "root",
    "StateSaveLocation": "/var/spool",
    "SwitchType": "switch/none",
}
