"""What each Hadoop line does differently. The checks ask this table and never compare version numbers."""

from __future__ import annotations

VERSIONS = ("2.7", "2.10", "3.1", "3.2", "3.3", "3.4", "3.5")
NEWEST = VERSIONS[-1]

# Which of the checks in mappings/targets.py applies to a user's mapping, and which to an application's.
_MAPPING_TARGETS = {
    "2.7": ("leaf", "leaf"),
    "2.10": ("leaf", "leaf"),
    "3.1": ("short", "short"),
    "3.2": ("short", "short"),
    "3.3": ("path-or-group", "path"),
    "3.4": ("rule", "rule"),
    "3.5": ("rule", "rule"),
}


class UnknownVersionError(ValueError):
    """The message says which versions are known."""


class Hadoop:
    """One Hadoop line, from a version such as 3.4 or 3.4.1."""

    def __init__(self, version: str = NEWEST) -> None:
        self.version = ".".join(version.strip().split(".")[:2])
        if self.version not in VERSIONS:
            hint = ' Put "2.10" in quotes: YAML reads it as 2.1.' if self.version == "2.1" else ""
            raise UnknownVersionError(f"Hadoop {version} is not known. Use one of {', '.join(VERSIONS)}.{hint}")
        since = self.since

        self.streams_xml = since("2.10")
        self.environment_variables = since("3.1")
        self.keeps_self_reference = since("3.1")

        self.default_maximum_vcores = 4 if since("2.10") else 32
        self.resource_types = since("2.10")
        self.resource_types_need_dominant = since("3.1")
        self.orders_preemption = since("2.10")
        self.async_by_default = since("3.5")
        self.async_interval_always_read = not since("3.4")

        self.capacity_required = not since("3.1")
        self.absolute_capacities = since("3.1")
        self.absolute_takes_any_resource = since("3.2")
        self.skips_unknown_units = since("3.4")
        self.weights_and_vectors = since("3.4")
        self.mixing_goes_by_brackets = since("3.5")
        self.checks_own_maximum = not since("2.10")
        self.checks_absolute_maximum = not since("3.4")
        self.checks_label_sums = since("2.10")
        self.root_owns_whole_label = since("3.2")
        self.root_has_every_label = since("3.4")
        self.absolute_label_needs_parent = since("3.4")
        self.am_limit_per_label = since("2.10")

        self.full_paths = since("3.3")
        self.inherits_state = since("2.10")
        self.inherits_allocation = since("3.3")
        self.default_reservation_queue = since("2.10")
        self.renames_default_reservation = since("3.3")
        self.reservation_takes_application_limit = not since("3.4")
        self.checks_plan_children = not since("3.4")
        self.creators_outrank_reservable = since("3.4")
        self.checks_template_mode = since("3.4")
        self.fractional_user_limit = since("3.4")
        self.unlimited_user_factor = since("3.4")
        self.any_user_name_has_weight = since("3.4")
        self.application_limit_per_label = since("3.4")
        self.checks_root_lifetime = not since("3.4")

        self.creates_named_queue = since("3.4")
        self.template_sees_scheduler = since("3.4")
        self.template_gives_access = since("3.4")
        self.template_knows_cluster_maximum = since("3.3")
        self.miscounts_held_applications = self.version == "3.3"
        self.masters_fit_each_resource = since("3.1")
        self.masters_follow_larger_limit = self.version == "3.1"
        # It divides by the parent's share of the cluster, where later versions multiply.
        self.divides_absolute_shares = self.version == "3.1"
        # Before the scheduler sees the application, which then gets its lifetime, and alone suffers from a fault.
        self.creates_queue_early = since("3.5")
        self.limits_managed_leaves = not since("3.4")

        self.user_targets, self.application_targets = _MAPPING_TARGETS[self.version]
        self.placement_rules = since("2.10")
        self.refuses_repeated_rule = since("3.1")
        self.always_maps_users = since("3.1") and not since("3.3")

        self.refresh_removes = since("2.10")
        self.removal_reads_new_state = since("3.1")
        self.conversion_reads_new_state = since("3.2")
        self.conversion_inherits_state = since("3.4")
        self.refresh_rechecks_siblings = since("3.4")
        # For the labels that the parent has. Later, each queue works out its resources for the labels that it has.
        self.parent_sizes_children = not since("3.4")
        # A refresh measures a leaf-queue-template against the share that its parent had before.
        self.template_follows_old_share = not since("3.4")
        # In legacy queue mode, a refresh gives an absolute template's resources to the queues that were made from it.
        self.refreshes_absolute_template = since("3.4")
        # A created queue that finds no room in its parent after a refresh loses its maximum too.
        self.inactive_queue_has_no_maximum = not since("3.4")
        # Without this a time-out could not be undone, so a queue must be empty before it is stopped.
        self.restarts_draining_queue = self.version != "3.1"
        # Otherwise a leaf with absolute resources loses its own maximum-applications when a node joins.
        self.absolute_keeps_application_limit = since("3.2")

    def since(self, version: str) -> bool:
        return VERSIONS.index(self.version) >= VERSIONS.index(version)
