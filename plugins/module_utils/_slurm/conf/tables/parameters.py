"""The documented words of slurm.conf's free-form lists, over all releases. Slurm ignores any other."""

from ...software.versions import ALWAYS, V23_11

_WORDS = {
    "CommunicationParameters": """
        block_null_hash CheckGhalQuiesce disable_http DisableIPv4 EnableIPv6 getnameinfo_cache_timeout
        host_unreach_retry_count keepaliveinterval keepaliveprobes keepalivetime NoAddrCache NoCtldInAddrAny
        NoInAddrAny
    """,
    "DependencyParameters": """
        disable_remote_singleton kill_invalid_depend max_depend_depth
    """,
    "JobAcctGatherParams": """
        DisableGPUAcct no_file_cache NoShared OverMemoryKill UsePss
    """,
    "LaunchParameters": """
        batch_step_set_cpu_freq cray_net_exclusive disable_send_gids enable_nss_slurm interactive_step_set_cpu_freq
        lustre_no_flush mem_sort mpir_use_nodeaddr slurmstepd_memlock slurmstepd_memlock_all
        srun_exclusive_allocation test_exec ulimit_pam_adopt use_interactive_step
    """,
    "PreemptParameters": """
        min_exempt_priority reclaim_licenses reorder_count send_user_signal strict_order suspend_grace_time
        youngest_first
    """,
    "SchedulerParameters": """
        allow_zero_lic assoc_limit_stop batch_sched_delay bb_array_stage_cnt bf_allow_magnetic_slot bf_busy_nodes
        bf_continue bf_hetjob_immediate bf_hetjob_prio bf_interval bf_job_part_count_reserve bf_licenses
        bf_max_job_array_resv bf_max_job_assoc bf_max_job_part bf_max_job_start bf_max_job_test bf_max_job_user
        bf_max_job_user_part bf_max_time bf_min_age_reserve bf_min_prio_reserve bf_node_space_size
        bf_one_resv_per_job bf_resolution bf_running_job_reserve bf_topopt_enable bf_topopt_iterations bf_window
        bf_window_linear bf_yield_interval bf_yield_rpc_cnt bf_yield_sleep build_queue_timeout
        correspond_after_task_cnt default_queue_depth defer defer_batch delay_boot disable_hetjob_steps
        disable_job_shrink enable_hetjob_steps enable_job_state_cache enable_user_top extra_constraints
        ignore_constraint_validation Ignore_NUMA ignore_prefer_validation max_array_tasks max_rpc_cnt max_sched_time
        max_script_size max_submit_line_size max_switch_wait no_backup_scheduling no_env_cache nohold_on_prolog_fail
        pack_serial_at_end partition_job_depth preempt_reorder_count preempt_strict_order preempt_youngest_first
        reduce_completing_frag requeue_delay requeue_on_resume_failure requeue_setup_env_fail salloc_wait_nodes
        sbatch_wait_nodes sched_interval sched_max_job_start sched_min_interval spec_cores_first step_retry_count
        step_retry_time time_min_as_soft_limit whole_hetjob
    """,
    "SlurmctldParameters": """
        allow_user_triggers cloud_dns cloud_reg_addrs conmgr_connect_timeout conmgr_max_connections
        conmgr_quiesce_timeout conmgr_read_timeout conmgr_threads conmgr_use_poll conmgr_wait_write_delay
        conmgr_write_timeout disable_triggers enable_async_reply enable_configless enable_expedited_requeue
        enable_job_state_cache enable_stepmgr idle_on_node_suspend max_dbd_msg_action max_powered_nodes
        no_quick_restart node_reg_mem_percent power_save_interval power_save_min_interval preempt_send_user_signal
        reboot_from_controller reconfig_on_restart rl_bucket_size rl_enable rl_log_freq rl_refill_period
        rl_refill_rate rl_table_size user_resv_delete validate_nodeaddr_threads
    """,
    "SlurmdParameters": """
        allow_ecores config_override config_overrides conmgr_connect_timeout conmgr_max_connections
        conmgr_quiesce_timeout conmgr_read_timeout conmgr_threads conmgr_use_poll conmgr_wait_write_delay
        conmgr_write_timeout contain_spank l3cache_as_socket numa_node_as_socket shutdown_on_reboot
    """,
    "TopologyParam": """
        BlockAsNodeRank Dragonfly RoutePart RouteTree SwitchAsNodeRank TopoMaxSizeUnroll TopoOptional
    """,
}

PARAMETERS = {key: {word.lower(): word for word in words.split()} for key, words in _WORDS.items()}

# Words that do nothing from a release on.
DEFUNCT = {
    "cloud_reg_addrs": V23_11,
    "noaddrcache": V23_11,
    # What these asked for has become the default.
    **dict.fromkeys(("assoc_limit_continue", "disable_user_top", "noovermemorykill", "send_gids"), ALWAYS),
}
