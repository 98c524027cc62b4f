"""Writes linserve/api.binpb and linserve/messages.pyi from proto/linserve/v1.

It also writes the options that the spec declares, for Python and for the command line, and copies
the spellings of a missing cell from the core, for the exports.

Run it after a change to the protos. It needs protoc and Python's protobuf:

    python3 client/python/generate.py [OUTPUT_FOLDER]
"""

import json
import keyword
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

from spec_options import Option, cpp_table, declared_options, python_module

HERE = Path(__file__).resolve().parent
PROTO = HERE.parents[1] / "proto"
# The messages that this module shows have one more method.
DISPLAYS = (HERE / "linserve/_display.py").read_text()

STUB_HEADER = """\
# Written by client/python/generate.py. Do not edit.
from collections.abc import Iterable, Mapping

from google.protobuf.internal import containers
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import ListValue
from google.protobuf.timestamp_pb2 import Timestamp
from pandas import DataFrame
"""

# Every other scalar, and every enum, is an int.
SCALARS = {
    Field.TYPE_BOOL: "bool",
    Field.TYPE_BYTES: "bytes",
    Field.TYPE_DOUBLE: "float",
    Field.TYPE_FLOAT: "float",
    Field.TYPE_STRING: "str",
}


def element_type(field: Field) -> str:
    if field.type == Field.TYPE_MESSAGE:
        return field.type_name.rpartition(".")[2]
    return SCALARS.get(field.type, "int")


def field_types(message: DescriptorProto, field: Field) -> tuple[str, str]:
    """The type that reading the field gives, and the type that the constructor takes."""
    element = element_type(field)
    for entry in message.nested_type:
        if entry.options.map_entry and entry.name == element:
            pair = ", ".join(map(element_type, entry.field))
            kind = "Message" if entry.field[1].type == Field.TYPE_MESSAGE else "Scalar"
            return f"containers.{kind}Map[{pair}]", f"Mapping[{pair}]"
    if field.label != Field.LABEL_REPEATED:
        return element, element
    kind = "Composite" if field.type == Field.TYPE_MESSAGE else "Scalar"
    return f"containers.Repeated{kind}FieldContainer[{element}]", f"Iterable[{element}]"


def class_stub(message: DescriptorProto) -> Iterator[str]:
    yield f"\nclass {message.name}(Message):"
    parameters = []
    for field in message.field:
        given, taken = field_types(message, field)
        if keyword.iskeyword(field.name):
            yield f"    @property\n    def {field.name}_(self) -> {given}: ..."
        else:
            yield f"    {field.name}: {given}"
            parameters.append(f"        {field.name}: {taken} | None = ...,")
    if f"@_shows(messages.{message.name})" in DISPLAYS:
        yield "    def to_frame(self) -> DataFrame: ..."
    yield "    def __init__(\n        self,"
    if parameters:
        yield "        *,"
        yield from parameters
    yield "    ) -> None: ..."


def module_stub(api: FileDescriptorSet) -> Iterator[str]:
    yield STUB_HEADER
    for file in api.file:
        if file.package != "linserve.v1":
            continue
        for enum in file.enum_type:
            yield f"\n{enum.name}: EnumTypeWrapper"
            yield from (f"{value.name}: int" for value in enum.value)
        for message in file.message_type:
            yield from class_stub(message)


def missing_module() -> Iterator[str]:
    core = (HERE.parents[1] / "core/data/spelling.cc").read_text()
    (listed,) = re.findall(r"kSpellings\[\] = \{(.*?)\};", core, re.DOTALL)
    yield STUB_HEADER.splitlines()[0]
    yield "MISSING_SPELLINGS = ["
    yield from (f"    {json.dumps(cell)}," for cell in ["", *json.loads(f"[{listed}]")])
    yield "]"


def spec_options() -> list[Option]:
    with tempfile.NamedTemporaryFile() as file:
        flags = [f"-I{PROTO}", "--include_source_info", f"-o{file.name}"]
        subprocess.run(["protoc", *flags, PROTO / "linserve/v1/spec.proto"], check=True)
        return declared_options(FileDescriptorSet.FromString(file.read()).file[0])


def main() -> None:
    output = Path(sys.argv[1]) if len(sys.argv) > 1 else HERE / "linserve"
    descriptors = output / "api.binpb"
    sources = sorted(str(path) for path in (PROTO / "linserve/v1").glob("*.proto"))
    subprocess.run(
        ["protoc", f"-I{PROTO}", "--include_imports", f"-o{descriptors}", *sources], check=True
    )
    api = FileDescriptorSet.FromString(descriptors.read_bytes())
    (output / "messages.pyi").write_text("\n".join(module_stub(api)) + "\n")
    (output / "_missing.py").write_text("\n".join(missing_module()) + "\n")
    options = spec_options()
    (output / "_options.py").write_text("\n".join(python_module(options)) + "\n")
    flags = output if len(sys.argv) > 1 else HERE.parents[1] / "files/flags"
    (flags / "spec_options.inc").write_text("\n".join(cpp_table(options)) + "\n")


if __name__ == "__main__":
    main()
