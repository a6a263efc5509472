"""The file format's names for stored objects, which do not change when the code's names do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

FORMAT = 2

Fields: TypeAlias = dict[str, Any]
"""An object's values, by their names in the file."""

_Class = TypeVar("_Class", bound=type)
_Upgrade: TypeAlias = Callable[[Fields], Fields]


@dataclass(frozen=True)
class Stored:
    """How a class is stored: under a `tag`, with `fields` that map names in the file to its attributes."""

    tag: str
    kind: type
    fields: Mapping[str, str]

    def fields_of(self, value: Any) -> Fields:
        """Take an object apart."""
        needed = value._saved() if hasattr(value, "_saved") else value
        return {name: getattr(needed, attribute) for name, attribute in self.fields.items()}


BY_TAG: dict[str, Stored] = {}
BY_CLASS: dict[type, Stored] = {}
_FROM_FORMAT_1: dict[str, tuple[str, _Upgrade]] = {}


def storable(tag: str, fields: Sequence[str] | Mapping[str, str]) -> Callable[[_Class], _Class]:
    """Let a class be part of a saved fit.

    Parameters
    ----------
    tag
        Its name in the file, such as "mmm.data".
    fields
        The attributes to store or, once one is renamed, a map from names in the file to attributes. A method
        `_saved` may return a copy whose attributes hold only what needs saving.
    """

    def register(kind: _Class) -> _Class:
        names = fields if isinstance(fields, Mapping) else {name: name for name in fields}
        BY_TAG[tag] = BY_CLASS[kind] = Stored(tag, kind, names)
        return kind

    return register


def from_format_1(class_name: str, tag: str, upgrade: _Upgrade = dict) -> None:
    """Say what an object of format 1, which was stored under its class's name, has become.

    `upgrade` gets its fields, with the objects among them already upgraded, and returns today's.
    """
    _FROM_FORMAT_1[class_name] = tag, upgrade


def restored(tag: str, fields: Fields, version: int = FORMAT) -> Any:
    """Put an object together again. Its checks ran when it was made, and do not run now."""
    if version == 1:
        tag, upgrade = _FROM_FORMAT_1[tag]
        fields = upgrade(fields)
    stored = BY_TAG[tag]
    if fields.keys() != stored.fields.keys():
        raise ValueError(f"{tag} has the fields {sorted(fields)}, not {sorted(stored.fields)}.")
    value: Any = object.__new__(stored.kind)
    value.__dict__.update({stored.fields[name]: field for name, field in fields.items()})
    return value
