"""Runs after the story in which the job must live."""


def test_with_consent_the_jobs_are_cancelled_and_the_change_is_made(site):
    site.sh("ctl", "scontrol update NodeName=n2 State=DRAIN Reason=fan")
    site.write(
        "group_vars/all.yml",
        "slurm_config: {ClusterName: renamed, SelectType: select/linear, StateSaveLocation: /var/spool/moved}",
    )
    site.consents("-e", "slurm_allow_job_loss=true").says("Cancelled job")
    assert (site.setting("ctl", "ClusterName"), site.setting("ctl", "SelectType")) == ("renamed", "select/linear")
    assert not site.works("n1", "pgrep -x sleep")
    assert site.sh("ctl", "sinfo -h -n n2 -o '%a %T %E'") == "up drained fan"
    assert site.srun("ctl", "-N1") == ["n1"]
