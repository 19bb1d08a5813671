"""Declares protobuf messages at run time, which needs no compiler and no generated code."""

from typing import Any

from google.protobuf import descriptor_pb2, json_format, message_factory


def message_classes(file_name: str, messages: dict[str, list[str]]) -> dict[str, Any]:
    """Return a class for each message, by its name.

    A field is declared as in a .proto file, such as "repeated int64 value = 1".
    """
    file = {
        "name": file_name,
        "syntax": "editions",
        "edition": "EDITION_2023",  # text must be UTF-8, and repeated numbers are packed
        "message_type": [
            {"name": name, "field": [_field(declaration, messages) for declaration in fields]}
            for name, fields in messages.items()
        ],
    }
    descriptor = json_format.ParseDict(file, descriptor_pb2.FileDescriptorProto())
    return dict(message_factory.GetMessages([descriptor]))


def _field(declaration: str, messages: dict[str, list[str]]) -> dict[str, object]:
    *modifiers, type_name, name, _, number = declaration.split()
    field = {"name": name, "number": int(number), "label": "LABEL_OPTIONAL"}
    if "repeated" in modifiers:
        field["label"] = "LABEL_REPEATED"
    if type_name in messages:
        field["type_name"] = type_name
    else:
        field["type"] = f"TYPE_{type_name.upper()}"
    return field
