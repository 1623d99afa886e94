"""Every difference between the releases of ansible-core. Each function makes 2.16 to 2.18 behave as 2.19 does.

2.19 replaced templating. Before it, any string is a template unless it is marked unsafe, Jinja's result is turned into
text and then parsed as Python, and only plain strings, lists and maps know where they were written.
"""

from __future__ import annotations

import contextlib
import datetime
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, MappingView
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import jinja2
from ansible import constants
from ansible.errors import AnsibleActionFail, AnsibleError, AnsibleUndefinedVariable
from ansible.release import __version__
from ansible.utils.display import Display

_IS_BEFORE_2_19 = tuple(map(int, __version__.split(".")[:2])) < (2, 19)

if _IS_BEFORE_2_19:
    from ansible.parsing.yaml.objects import AnsibleVaultEncryptedUnicode as EncryptedString
    from ansible.template import AnsibleNativeEnvironment, Templar
    from ansible.utils.native_jinja import NativeJinjaText
    from ansible.utils.unsafe_proxy import wrap_var

    class _TypedEnvironment(AnsibleNativeEnvironment):
        @staticmethod
        def concat(nodes: Iterable[Any]) -> Any:
            """A lone expression keeps its type, anything else is text, and no result is evaluated again."""
            parts = list(nodes)
            if len(parts) > 1:
                return wrap_var("".join(str(part) for part in parts if part is not None and not is_omit(part)))
            return wrap_var(parts[0]) if parts else None

else:
    from ansible._internal._templating._jinja_common import MarkerError
    from ansible._internal._templating._utils import Omit, TemplateContext
    from ansible.parsing.vault import EncryptedString  # type: ignore[no-redef, unused-ignore]
    from ansible.template import is_trusted_as_template, trust_as_template

OMITTED = object()
INI_HAS_ORIGINS = not _IS_BEFORE_2_19
JINJA = re.compile(r"\{[{%#]")
# Text without a brace is no more than text, unless it starts with one of these.
_OMIT = "__omit_place_holder__"
NOT_PLAIN_TEXT = ("#jinja2:", _OMIT)


class Origin(NamedTuple):
    """Where Ansible read a value. Lines and columns count from 1. INI has no column, and JSON no line either."""

    path: str
    line: int | None
    column: int | None


def origin_of(value: Any) -> Origin | None:
    if _IS_BEFORE_2_19:
        path, line, column = getattr(value, "ansible_pos", (None, 0, 0))
        return Origin(path, line, column) if path else None
    tags = getattr(value, "_ansible_tags_mapping", {}).values()
    return next((Origin(t.path, t.line_num, t.col_num) for t in tags if hasattr(t, "line_num") and t.path), None)


def check_origins(loader: Any) -> None:
    """A value is known to come from a vault by its origin. Without origins it would be shown, so nothing may run."""
    origin = None
    with contextlib.suppress(AttributeError, TypeError):
        origin = origin_of(loader.load("name: value", file_name=__file__)["name"])
    if origin != (__file__, 1, 7):
        raise AnsibleActionFail(
            f"With ansible-core {__version__}, batchyard.cluster cannot tell where a value was written, so it could "
            "not hide those that come from a vault. Upgrade the collection, or use an older ansible-core."
        )


def has_lost_origin(value: Any) -> bool:
    """Whether 2.19 might know where the value was written, and this release does not."""
    return _IS_BEFORE_2_19 and not isinstance(value, bool) and origin_of(value) is None


def variables_in_file(loader: Any, path: str) -> Any:
    """The objects that Ansible itself holds for the file, not copies of them."""
    return loader.load_from_file(path, unsafe=True, **({} if _IS_BEFORE_2_19 else {"trusted_as_template": True}))


def text_of_file(loader: Any, path: str) -> str:
    """Decrypted, if the file is vaulted."""
    if _IS_BEFORE_2_19:
        return str(loader._get_file_contents(path)[0], errors="surrogateescape")
    return str(loader.get_text_file_contents(path))


def facts_of(manager: Any, host: str) -> Iterable[str]:
    cache = manager._fact_cache
    is_cached = host in cache if _IS_BEFORE_2_19 else cache.contains(host)
    return cache.get(host) if is_cached else ()  # type: ignore[no-any-return, unused-ignore]


def is_encrypted(value: Any) -> bool:
    """Whether the value was written with !vault."""
    return isinstance(value, EncryptedString)


def is_template(raw: Any) -> bool:
    """False for what was written with !unsafe, or came from a host."""
    if not isinstance(raw, str) or not JINJA.search(raw):
        return False
    return not hasattr(raw, "__UNSAFE__") if _IS_BEFORE_2_19 else bool(is_trusted_as_template(raw))


def as_template(text: str) -> str:
    """Our own text, which Ansible is to evaluate."""
    return "".join(text) if _IS_BEFORE_2_19 else trust_as_template(text)


def is_omit(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_OMIT) if _IS_BEFORE_2_19 else value is Omit


def unevaluated(container: Any) -> Any:
    """From 2.19, a map or list in Jinja evaluates each item as it is read, which is slow. This copy does not.

    None for any other container.
    """
    return container._non_lazy_copy() if hasattr(container, "_non_lazy_copy") else None


def fetched(container: Any, path: Iterable[Any]) -> Any:
    """Has Ansible evaluate one value of such a container. Raises AnsibleError."""
    try:
        return reduce(getitem, path, container)
    except MarkerError as failure:
        raise AnsibleError(failure.source._as_message()) from None


def literal(text: str) -> str:
    """Text that Ansible takes neither for a template nor for a list or a map."""
    return wrap_var(NativeJinjaText(text)) if _IS_BEFORE_2_19 else text


def fit_for_variable(scalar: Any) -> Any:
    """Before 2.19, a map with a date in it turns into one text once a variable holds it. So the date becomes text."""
    return str(scalar) if _IS_BEFORE_2_19 and isinstance(scalar, datetime.date) else scalar


def filter_input(value: Any) -> Any:
    """Opens a vaulted value, and raises the error that names an undefined one. It does not look inside a value."""
    return wrap_var(str(value)) if _IS_BEFORE_2_19 and isinstance(value, (EncryptedString, jinja2.Undefined)) else value


def loader_of_filter(context: Any) -> Any:
    """The run's own loader, which can open vaulted files. `context` is the one that Jinja passes to a filter."""
    return (_templar_of(context) if _IS_BEFORE_2_19 else TemplateContext.current().templar)._loader


def variables_of_filter(context: Any) -> Mapping[str, Any]:
    """As they were written."""
    templar = _templar_of(context) if _IS_BEFORE_2_19 else TemplateContext.current().templar
    return templar.available_variables  # type: ignore[no-any-return]


def _templar_of(context: Any) -> Any:
    """An imported macro has none of Ansible's variables, but it still has the templar's lookup."""
    return getattr(context.parent, "_templar", None) or context["lookup"].__self__


class Evaluator:
    """Evaluates Jinja and opens vaulted values, with one host's variables."""

    def __init__(self, templar: Any, loader: Any, variables: Mapping[str, Any]) -> None:
        if _IS_BEFORE_2_19:
            # A copy of the task's templar would still give lookups the task's own variables.
            self._templar = Templar(loader, variables).copy_with_new_env(_TypedEnvironment, finalize=_finalized)
        else:
            self._templar = templar.copy_with_new_env(available_variables=variables)

    def value_of(self, raw: Any) -> Any:
        """OMITTED for `omit`. Raises AnsibleError."""
        # Inside a list, so that `omit` drops the value instead of raising.
        if not _IS_BEFORE_2_19:
            # Within another template, as in a lookup, Ansible would put off the work and its errors.
            outer = TemplateContext._contextvar.set(None)
            try:
                return next(iter(self._templar.template([raw])), OMITTED)
            finally:
                TemplateContext._contextvar.reset(outer)
        try:
            return next(iter(_opened(self._templar.template([raw]), drops_omit=True)), OMITTED)
        except Exception as failure:
            # These releases pass on whatever a filter or an operator has raised.
            raise _innermost(failure) from None


@jinja2.pass_context
def _finalized(__: Any, value: Any) -> Any:
    """It asks for the context only because Jinja then leaves constant expressions their types."""
    return _opened(value)


def _opened(value: Any, drops_omit: bool = False) -> Any:
    if isinstance(value, Mapping):
        pairs = ((key, item) for key, item in value.items() if not (drops_omit and is_omit(item)))
        return {key: _opened(item, drops_omit) for key, item in pairs}
    if isinstance(value, (list, tuple, range, Iterator, MappingView)):
        items: Any = value
        return [_opened(item, drops_omit) for item in items if not (drops_omit and is_omit(item))]
    return filter_input(value)


def _innermost(failure: BaseException) -> AnsibleError:
    """Ansible prefixes each variable on the way to it, whole, with its passwords."""
    while type(failure) in (AnsibleError, AnsibleUndefinedVariable) and failure.__context__:
        failure = failure.__context__
    if isinstance(failure, AnsibleUndefinedVariable):
        # It reads "VARIABLE: CAUSE. CAUSE".
        return AnsibleUndefinedVariable(str(failure).rpartition(": ")[2].rpartition(". ")[2])
    return (AnsibleUndefinedVariable if isinstance(failure, jinja2.UndefinedError) else AnsibleError)(str(failure))


class PlainFailure(AnsibleActionFail):
    """Fails a task with one line. For any other failure Ansible adds the message again, with its source or trace."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        if _IS_BEFORE_2_19:
            self.result.pop("exception", None)

    @property
    def omit_exception_key(self) -> bool:
        return True


def installation() -> tuple[str, str, int]:
    """Differs between any two installations of Ansible, also of one release."""
    return __version__, constants.__file__, os.stat(constants.__file__).st_mtime_ns


def warn(text: str) -> None:
    """On one line, and once in a run. Older releases wrap a warning, and 2.16 repeats it in each task."""
    if not _IS_BEFORE_2_19:
        Display().warning(text)
        return
    # A lookup imports this file for every host, and seldom warns.
    from .workspace import folder

    if not (marker := folder("warnings") / hashlib.sha256(ascii(text).encode()).hexdigest()).exists():
        marker.touch()
        Display().display(f"[WARNING]: {text}", color=constants.COLOR_WARN, stderr=True)


def field_of(result: Any, name: str) -> Any:
    """The `result`, `task` or `host` of what a callback is given. Their names are private before 2.19."""
    return getattr(result, f"_{name}" if _IS_BEFORE_2_19 else name)


def message_of(answer: Mapping[str, Any]) -> str:
    """Of a module that failed, without the pointer to output that the operator is not shown."""
    return str(answer.get("msg", "The module failed.")).replace("\nSee stdout/stderr for the exact error", "").strip()
