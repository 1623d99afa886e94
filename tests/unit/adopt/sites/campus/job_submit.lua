local limits = {{ "debug", 30 }}

function slurm_job_submit(job, partitions, uid)
  return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, uid)
  return slurm.SUCCESS
end
