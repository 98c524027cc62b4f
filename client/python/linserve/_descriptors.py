"""The API's descriptors and classes, built from api.binpb.

Code from protoc is tied to a range of protobuf releases, and descriptors are not. They live in a
pool of their own, so they never clash with classes that a program generates from the same protos.
"""

import keyword
from importlib import resources
from operator import attrgetter
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

PACKAGE = "linserve.v1"

_FILES = descriptor_pb2.FileDescriptorSet.FromString(
    resources.files("linserve").joinpath("api.binpb").read_bytes()
).file
POOL: Any = descriptor_pool.DescriptorPool()
for _file in _FILES:
    POOL.AddSerializedFile(_file.SerializeToString())


def _definitions() -> dict[str, Any]:
    factory: Any = message_factory
    # Debian's protobuf 4.21 has only the second of these, and current releases only the first.
    class_of = (
        getattr(factory, "GetMessageClass", None) or factory.MessageFactory(POOL).GetPrototype
    )
    found: dict[str, Any] = {}
    for file in (POOL.FindFileByName(file.name) for file in _FILES if file.package == PACKAGE):
        for name, enum in file.enum_types_by_name.items():
            found[name] = EnumTypeWrapper(enum)
            found.update(found[name].items())
        for name, descriptor in file.message_types_by_name.items():
            found[name] = class_of(descriptor)
            found[name].__module__ = "linserve.messages"  # where pickle looks for it
            for field in filter(keyword.iskeyword, descriptor.fields_by_name):
                setattr(found[name], f"{field}_", property(attrgetter(field)))
    return found


#: Every message class, enum and enum value of the package, by its short name.
DEFINITIONS = _definitions()
