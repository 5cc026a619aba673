"""A runtime's options as text, such as `optimization=none,provider=cuda`. The empty text is the defaults."""

from collections.abc import Mapping

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from onnx_matrix.records.errors import UsageError
from onnx_matrix.targets.catalogue import catalogue


def read(library: str, text: str) -> dict[str, str]:
    """A value for every option of the runtime."""
    runtime, chosen = catalogue().runtime(library), dict[str, str]()
    for setting in filter(str.strip, text.split(",")):
        name, _, value = (part.strip() for part in setting.partition("="))
        if name not in runtime.options:
            known = f"choose from {', '.join(runtime.options)}" if runtime.options else "it has none"
            raise UsageError(f"{library} has no option {name!r}: {known}")
        if value not in (values := runtime.options[name].values):
            raise UsageError(f"{library}'s {name} can't be {value!r}: write {name}= and one of {', '.join(values)}")
        if chosen.setdefault(name, value) != value:
            raise UsageError(f"{library}'s {name} has two values: name the runtime once for each")
    return runtime.defaults | chosen


def spell(library: str, values: Mapping[str, str]) -> str:
    """The one text for these values, so that equal settings are one column."""
    defaults = catalogue().runtime(library).defaults
    return ",".join(f"{name}={value}" for name, value in sorted(values.items()) if value != defaults[name])


def special(library: str, text: str) -> str:
    """Those of the settings that need a device or a build that the machine may lack."""
    known = catalogue().runtime(library).options
    return spell(library, {name: value for name, value in read(library, text).items() if value in known[name].special})


def lacking(library: str, version: str, text: str) -> str | None:
    """A sentence on the first of the settings that the release doesn't have."""
    for name, value in read(library, text).items():
        releases = catalogue().runtime(library).options[name].releases.get(value)
        if releases and Version(version).base_version not in SpecifierSet(releases):
            return f"{library} {version} has no {name}={value}, which needs {library}{releases}"
    return None


def alternatives(library: str, version: str, text: str) -> list[str]:
    """The settings that differ from `text` in one value, and that the release has on any machine."""
    own = read(library, text)
    others = (
        spell(library, own | {name: value})
        for name, option in catalogue().runtime(library).options.items()
        for value in option.values
        if value != own[name] and value not in option.special
    )
    return [other for other in others if not lacking(library, version, other)]
