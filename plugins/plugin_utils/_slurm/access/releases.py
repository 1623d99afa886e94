"""The releases in which each rule of access holds. 22.05, 24.11 and 26.05 are judged; the bounds between are read."""

from ....module_utils._slurm.software.versions import V23_02, V23_11, V24_05, V24_11, V25_05, V26_05, Span

# AllowAccounts and DenyAccounts cover sub-accounts, drop unknown names, and hold only where associations are enforced.
# Before, they compare the name of the job's account.
ACCOUNT_LISTS_FOLLOW_THE_TREE = Span(since=V23_02)
# Later, AllowGroups refuses a job only under EnforcePartLimits, and otherwise lets it wait.
GROUPS_ALWAYS_REFUSE = Span(until=V23_02)
# A job without --nodes asks for one node. Before, it asks for its partition's MinNodes.
ONE_NODE_BY_DEFAULT = Span(since=V23_02)
# --nodelist may name more nodes than --nodes asks for, and the job then takes some of them.
NODELIST_IS_A_CHOICE = Span(since=V23_02)
# A job that has been tried in a partition of whole nodes asks for whole nodes in its other partitions too.
EXCLUSIVE_STAYS = Span(until=V23_11)
# --cpus-per-gpu counts already at submission.
CPUS_PER_GPU_AT_SUBMISSION = Span(since=V24_05)
RELATIVE_QOS = Span(since=V23_11)
RUN_MINUTES_PER_USER = Span(since=V24_05)
# A job with one partition is tried in the same way as a job with several.
ONE_WAY_TO_TRY_PARTITIONS = Span(since=V24_11)
# The CPUs that MaxMemPerCPU adds to a job with --mem count for each of its tasks.
MEMORY_ADDS_CPUS_TO_TASKS = Span(since=V24_11)
# Against MaxMemPerNode, a whole node has the CPUs of the partition's biggest node. Before, it has those of the first.
WHOLE_NODE_IS_THE_BIGGEST = Span(since=V24_11)
# A node needs the memory for all of --mincpus. Before, a job is accepted if one task fits, and then waits for ever.
MIN_CPUS_NEED_THEIR_MEMORY = Span(since=V24_11)
# Cores that are reserved for the system count as used against MaxCPUsPerNode and MaxCPUsPerSocket.
RESERVED_CORES_ARE_USED = Span(since=V23_02)
# A job with --ntasks-per-node finds no node if --mincpus asks for more CPUs than its tasks have. The first release
# with this was not found in the source, so it is the first that was seen to have it.
TASKS_PER_NODE_CAP_CPUS = Span(since=V24_11)
# A submission looks for no nodes in a partition that is closed to the job, and later neither if its size is wrong.
NO_NODES_TRIED_WHERE_CLOSED = Span(since=V25_05)
NO_NODES_TRIED_FOR_WRONG_SIZE = Span(since=V26_05)
# DefMemPerGPU counts already at submission.
MEMORY_PER_GPU_AT_SUBMISSION = Span(since=V26_05)
# A job may not have fewer tasks than nodes, and PartitionMinNodes keeps it from being raised to MinNodes.
MIN_NODES_NEED_TASKS = Span(since=V26_05)
# A job gets no more nodes than tasks even for its --gpus, and waits where they would need more nodes than it may have.
# Their memory need not fit the node.
GPUS_WAIT_FOR_MORE_NODES = Span(since=V26_05)
# At submission, one QOS's GrpTRES hides the other's MaxTRESPerUser, and the other way round.
GROUP_AND_USER_LIMITS_ARE_ONE = Span(until=V26_05)
