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

_factory: Any = message_factory
# Debian's protobuf 4.21 has only the second of these, and current releases only the first.
_class_of = getattr(_factory, "GetMessageClass", None) or _factory.MessageFactory(POOL).GetPrototype


def _definitions() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for file in (POOL.FindFileByName(file.name) for file in _FILES if file.package == PACKAGE):
        for name, enum in file.enum_types_by_name.items():
            found[name] = EnumTypeWrapper(enum)
            found.update(found[name].items())
        for name, descriptor in file.message_types_by_name.items():
            found[name] = _class_of(descriptor)
            found[name].__module__ = "linserve.messages"  # where pickle looks for it
            for field in filter(keyword.iskeyword, descriptor.fields_by_name):
                setattr(found[name], f"{field}_", property(attrgetter(field)))
    return found


def _packed_replies() -> dict[str, Any]:
    names = ("Contributions", "PredictResponse", "PredictStreamResponse")
    source = next(f for f in _FILES if any(m.name == names[0] for m in f.message_type))
    file = descriptor_pb2.FileDescriptorProto(
        name="packed.proto",
        package="packed",
        syntax="proto3",
        dependency=source.dependency,
        message_type=[message for message in source.message_type if message.name in names],
    )
    for copy in file.message_type:
        for field in copy.field:
            if field.type == field.TYPE_DOUBLE and field.label == field.LABEL_REPEATED:
                field.type = field.TYPE_BYTES
            if field.type_name.rpartition(".")[2] in names:
                field.type_name = field.type_name.replace(PACKAGE, file.package)
    POOL.AddSerializedFile(file.SerializeToString())
    return {name: _class_of(POOL.FindMessageTypeByName(f"packed.{name}")) for name in names}


#: Every message class, enum and enum value of the package, by its short name.
DEFINITIONS = _definitions()
#: The replies to a prediction, with each array of doubles as runs of its packed bytes. NumPy reads
#: those at once, where protobuf would make a Python number of each element.
PACKED_REPLIES = _packed_replies()
