"""Every finding: its code, which is public and never changes, its cause and its usual fix."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._findings import ERROR, WARNING, Finding, Place

MAX_BYTES = 64 << 20
MAX_DEPTH = 100
MAX_INCLUDES = 100


class Code(NamedTuple):
    cause: str
    fix: str


# Hadoop might load these files. They are refused because checking them would be unsafe or unbounded.
LIMITS = {
    "file-unreadable": Code("A named file is missing or cannot be read.", "Check the path and its permissions."),
    "file-too-large": Code(
        "A file with its includes, or the text that its variables expand to, is over 64 MiB.",
        "Check that this is the right file, and make it smaller.",
    ),
    "xml-entity": Code(
        "The file declares an XML entity or names an external DTD.",
        "Remove the DOCTYPE, and use ${name} for a value that is repeated.",
    ),
    "include-refused": Code(
        "An XInclude names a network address, asks for text or a fragment, or is past the limit of 100 includes.",
        "Include whole local XML files that do not include one another in a loop.",
    ),
    "tree-too-deep": Code("Queues or XML elements are nested more than 100 deep.", "Flatten the tree."),
}

ERRORS = {
    "xml-malformed": Code(
        "The file is not well-formed XML, or is not in the encoding that it declares.",
        "Correct the XML at this line, and save the file as UTF-8.",
    ),
    "include-missing": Code(
        "An XInclude names a file that does not exist, and has no fallback.",
        "Correct the href, or add an <xi:fallback/>.",
    ),
    "variable-loop": Code(
        "A value needs 20 or more ${} substitutions, usually because variables refer to one another.",
        "Write the value without variables.",
    ),
    "bad-number": Code(
        "A value that Hadoop reads as a number is not one in Java's syntax, or is too large.",
        "Write a plain number, without units or a percent sign.",
    ),
    "bad-resources": Code(
        "A list of resources cannot be read.",
        "Write whole amounts, as in [memory=4096,vcores=4]; memory may end in Mi, Gi or Ti.",
    ),
    "unknown-class": Code(
        "A policy, calculator or rule is neither a known short name nor a Hadoop class of the right kind.",
        "Use one of the names that this version knows.",
    ),
    "cluster-allocation": Code(
        "The cluster's minimum allocation is not positive, or is above its maximum.",
        "Set a minimum between 1 and the maximum.",
    ),
    "calculator-too-simple": Code(
        "Extra resource types are declared, but the resource calculator counts only memory.",
        "Set resource-calculator to org.apache.hadoop.yarn.util.resource.DominantResourceCalculator.",
    ),
    "node-sorting": Code(
        "A multi-node sorting policy has no class, or a negative interval.",
        "Set multi-node-sorting.policy.NAME.class, and an interval of 0 or more.",
    ),
    "no-queues": Code("The root queue has no children.", "List at least one queue in root.queues."),
    "queue-name-empty": Code("A list of queues has a blank entry.", "Remove the extra comma."),
    "leaf-name-repeated": Code(
        "Two leaf queues have the same name, which Hadoop allows only from 3.3.", "Rename one of them."
    ),
    "reservable-parent": Code(
        "A reservable queue has children or creates them.", "Make a leaf queue reservable instead."
    ),
    "bad-state": Code(
        "A state is not RUNNING or STOPPED. Hadoop does not trim spaces around it.",
        "Write RUNNING or STOPPED, with nothing around it.",
    ),
    "running-under-stopped": Code(
        "A queue is set to RUNNING under a stopped parent.", "Remove the child's state, or start the parent."
    ),
    "capacity-missing": Code("A queue has no capacity, which Hadoop 2 requires.", "Set its capacity."),
    "capacity-range": Code(
        "A percentage is outside 0 to 100, or a weight outside 0 to 10000.", "Choose a value in that range."
    ),
    "capacity-sum": Code(
        "The percentages of a queue's children do not add up to 100, give or take 0.05.",
        "Change the children's capacities so that they add up to 100.",
    ),
    "capacity-under-zero": Code(
        "Children have capacity, but their parent has none.",
        "Give the parent a capacity, or set the children's to 0.",
    ),
    "capacity-over-maximum": Code(
        "A queue is guaranteed more than its maximum allows.", "Raise the maximum, or lower the capacity."
    ),
    "capacity-modes-mixed": Code(
        "Percentages, weights and absolute resources are mixed among siblings, labels, or a parent and its children.",
        "Use the same form of capacity for all of them.",
    ),
    "maximum-over-parent": Code(
        "A queue's absolute maximum is above its parent's.", "Lower its maximum, or raise the parent's."
    ),
    "maximum-is-weight": Code(
        "A maximum capacity is given as a weight.", "Give it as a percentage or as absolute resources."
    ),
    "children-over-parent": Code(
        "The children's absolute capacities add up to more than their parent's.",
        "Lower the children's capacities, or raise the parent's.",
    ),
    "label-key-incomplete": Code(
        "A property names a node label, but no queue or no setting for it.",
        "Write QUEUE.accessible-node-labels.LABEL.capacity.",
    ),
    "label-not-in-parent": Code(
        "A queue or a template has a node label that its parent cannot use.",
        "Add the label to the parent's accessible-node-labels, or remove it here.",
    ),
    "label-expression": Code(
        "A leaf queue's default label expression, its own or inherited, names a label that it cannot use.",
        "Add the label to its accessible-node-labels, or change the expression.",
    ),
    "allocation-over-cluster": Code(
        "A queue's maximum allocation is above the cluster's.",
        "Lower it, or raise the cluster's in yarn-site.xml and pass that file as yarn_site.",
    ),
    "user-weight": Code(
        "A user's weight is negative, or above 100 divided by a leaf queue's minimum-user-limit-percent.",
        "Change the weight, or lower minimum-user-limit-percent.",
    ),
    "lifetime-over-maximum": Code(
        "The default application lifetime is above the maximum, its own or inherited.",
        "Lower the default, or raise the maximum.",
    ),
    "priority-acl": Code(
        "A group in acl_application_max_priority cannot be read.",
        "Write [user=NAMES group=NAMES max_priority=N default_priority=N].",
    ),
    "mapping-syntax": Code(
        "A queue mapping, a workflow mapping, the mapping format or the list of placement rules cannot be read.",
        "Write u:USER:QUEUE or g:GROUP:QUEUE, with commas between entries.",
    ),
    "mapping-json": Code(
        "The JSON mapping rules cannot be read, or a rule lacks what its policy needs.",
        'Write {"rules": [...]}, with a type, matches and policy in each rule.',
    ),
    "mapping-target": Code(
        "A mapping leads to a queue that is not a leaf, is ambiguous, or neither exists nor can be created.",
        "Map to an existing leaf, or to a child of a queue that creates its children.",
    ),
    "refresh-removes-queue": Code(
        "A refresh removes a queue that is not stopped. Hadoop 2.7 removes none.",
        "Set its state to STOPPED and refresh, wait until it is empty, then remove it.",
    ),
    "refresh-moves-queue": Code(
        "A refresh moves a queue to another parent, which Hadoop refuses before 3.3.",
        "Give the new queue another name, or restart the ResourceManager.",
    ),
    "refresh-converts-queue": Code(
        "A refresh changes a queue's type, such as leaf to parent, in a way that a running ResourceManager refuses.",
        "Stop and remove the queue first, or restart the ResourceManager.",
    ),
    "refresh-lowers-allocation": Code(
        "A refresh lowers a leaf queue's maximum allocation.", "Keep the old value, or restart the ResourceManager."
    ),
    "refresh-impossible": Code(
        "Hadoop fails on this refresh, though it would start with the file.", "Restart the ResourceManager instead."
    ),
    "refresh-parent-stopped": Code(
        "A refresh starts a queue whose parent stays stopped.", "Set the parent's state to RUNNING too."
    ),
}

# Hadoop loads these files. The trouble comes when it starts its threads, or with an application.
RUNNING_ERRORS = {
    "bad-interval": Code(
        "The interval of a monitor is not positive, or that of the reservation system is 0.", "Set 1 or more."
    ),
    "scheduling-stops": Code(
        "A negative interval or backlog stops asynchronous scheduling.", "Remove it, or make it positive."
    ),
    "submission-fatal": Code(
        "The ResourceManager exits on a template or a number that it first reads when an application arrives.",
        "Correct the value.",
    ),
    "template-over-cluster": Code(
        "A template's maximum allocation is above the cluster's, so the ResourceManager exits when it creates a queue.",
        ERRORS["allocation-over-cluster"].fix,
    ),
}

# Hadoop takes this refresh. The role refuses it.
REFRESH_ERRORS = {
    "refresh-unlike-restart": Code(
        "No sequence of refreshes gives the shares and limits that a restart would.",
        "As it is, this takes a restart: stop the ResourceManagers, run again to install the file, and start them.",
    ),
}

WARNINGS = {
    "unknown-property": Code("Hadoop never reads a property of this name.", "Correct the name, or remove it."),
    "undeclared-queue": Code(
        "Properties belong to a queue that its parent does not list.",
        "Add the queue to its parent's list of queues, or remove its properties.",
    ),
    "property-too-new": Code("Only a later Hadoop reads this property.", "Remove it, or upgrade Hadoop."),
    "property-ignored": Code(
        "A property has no effect where it is set, such as a leaf's setting on a parent, or another overrules it.",
        "Move it to where it applies, or remove it.",
    ),
    "property-repeated": Code(
        "A property is set twice with different values, or was already set as final.", "Keep only one of them."
    ),
    "suspect-value": Code(
        "Hadoop loads the value, then misreads it, ignores it or fails on it later.", "Correct the value."
    ),
    "custom-class": Code(
        "A class is not Hadoop's own, so it cannot be checked offline.",
        "Make sure that it is on the ResourceManager's classpath.",
    ),
    "queue-name": Code(
        "A queue is listed twice, has a dot or a space in its name, or has the same name as another leaf queue.",
        "Give each queue a unique name, without dots or spaces.",
    ),
    "no-default-queue": Code(
        "There is no leaf named default and no mapping, so an application that names no queue is rejected.",
        "Add a leaf named default, or a mapping for every user.",
    ),
    "queue-rejects-all": Code(
        "A running leaf queue, or each one made from a template, rejects every application, usually for a limit of 0.",
        "Give it more capacity, or raise the limit.",
    ),
    "queue-starts-nothing": Code(
        "A leaf queue accepts applications, but never starts them.",
        "Raise its maximum-capacity or max-parallel-apps, or give it a capacity for its default label.",
    ),
    "one-master-fits": Code(
        "On a cluster of the given size, a leaf queue runs one application at a time, however idle the cluster is.",
        "Raise its maximum-am-resource-percent.",
    ),
    "hadoop-defect": Code(
        "The setting is valid, but a bug of this version can end the ResourceManager, or harm applications or shares.",
        "Avoid the bug in the way that the message names.",
    ),
    "mapping-forbidden": Code(
        "A mapping sends users to a queue whose ACLs do not let them submit.",
        "Add them to its acl_submit_applications, or map them elsewhere.",
    ),
    "mapping-stopped": Code(
        "A mapping sends applications to a stopped queue.", "Map them elsewhere, or start the queue."
    ),
    "mapping-unused": Code(
        "A mapping never applies: it matches a list or a pattern as one name, or an earlier one takes all its users.",
        "Write one rule for each name, and put the rule for everyone last.",
    ),
    "mapping-literal": Code(
        "This Hadoop version reads a variable or a path in this kind of mapping as a literal queue name.",
        "Write the queue's own short name.",
    ),
    "capacity-unreachable": Code(
        "A queue cannot get the capacity that it is given.",
        "Change the capacity, or the maximum, labels or parent's capacity that limit it.",
    ),
    "user-held-to-capacity": Code(
        "A leaf queue may grow, but the default user-limit-factor of 1 limits each user to the queue's capacity.",
        "Raise user-limit-factor, or set it to 1 if this is intended.",
    ),
    "am-percent": Code(
        "maximum-am-resource-percent is a fraction, and this one is outside 0 to 1.", "Write 0.1 for 10%."
    ),
    "vcores-ignored": Code(
        "A capacity counts vcores, but the resource calculator counts only memory.",
        "Set resource-calculator to org.apache.hadoop.yarn.util.resource.DominantResourceCalculator.",
    ),
    "acl-open-ancestor": Code(
        "An ACL restricts nobody, because an ancestor's lets everyone in. Root's does by default.",
        "Set the ancestor's ACL to a single space, which means nobody.",
    ),
    "acl-everyone-kills": Code(
        "Queues have ACLs, but yarn.admin.acl lets everyone kill any application, as it does by default.",
        "Name the cluster's administrators in yarn.admin.acl in yarn-site.xml.",
    ),
    "acl-admits-nobody": Code(
        "No ACL of a running leaf queue or of its ancestors lets anyone submit to it.",
        "Name its users in its acl_submit_applications, or write * for everyone.",
    ),
    "acl-space": Code(
        "An ACL has a space after a comma. The first space ends the users and starts the groups.",
        "Write user1,user2 group1,group2.",
    ),
    "feature-off": Code(
        "ACLs or reservable queues are configured, but yarn-site.xml does not turn them on.",
        "Turn the feature on in yarn-site.xml.",
    ),
    "mutable-store": Code(
        "The scheduler uses a mutable configuration store, so it reads this file only when the store is empty.",
        "Change the queues with the role yarn, or through the REST API.",
    ),
    "blocks-refresh": Code(
        "Hadoop starts with a queue of this shape, but then fails on every refresh.",
        "Declare no children under auto-create-child-queue, and give a childless parent no absolute resources.",
    ),
    "refresh-stays-stopped": Code(
        "Deleting a stopped queue's state does not start it until the ResourceManager restarts.",
        "Set its state to RUNNING.",
    ),
    "refresh-needs-restart": Code(
        "Hadoop reads this setting only when it starts, as it does the resource calculator.",
        "Restart the ResourceManager after the refresh.",
    ),
    "refresh-keeps-share": Code(
        "A plain refresh leaves a queue the share that its old weight gave it, or the resources of a label it loses.",
        "Restart the ResourceManager after the refresh, or let the yarn role make the change, which avoids this.",
    ),
    "first-install": Code(
        "The previous file does not exist, so no refresh was checked. A missing yarn-site.xml is then left out too.",
        "On a first install, nothing. Otherwise correct the path.",
    ),
    "previous-invalid": Code(
        "Hadoop would refuse the previous file, so it cannot be the one in use. The refresh was not checked.",
        "Pass the file that the ResourceManager last loaded.",
    ),
}

_CODES = {**LIMITS, **ERRORS, **RUNNING_ERRORS, **REFRESH_ERRORS, **WARNINGS}


def finding(code: str, cause: str, place: Place, fix: str = "") -> Finding:
    """The cause is this case's own. The fix is the code's usual one unless a better one is given."""
    severity = WARNING if code in WARNINGS else ERROR
    return Finding(severity, code, f"{cause} {fix or _CODES[code].fix}", place.file, place.line)


def quote(value: str) -> str:
    """A value for a message, with its blanks visible and its length bounded."""
    return repr(value if len(value) <= 120 else value[:117] + "...")


class RefusedError(Exception):
    """Reading cannot go on."""

    def __init__(self, code: str, cause: str, place: Place, fix: str = "") -> None:
        self.finding = finding(code, cause, place, fix)


def first_error(findings: Iterable[Finding]) -> Finding | None:
    return next((found for found in findings if found.severity == ERROR), None)
