"""A Thrift struct without its schema, so that a Parquet footer keeps even the fields that nobody here knows."""

from typing import Any

from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

_SCALARS = {
    TType.BOOL: "Bool",
    TType.BYTE: "Byte",
    TType.I16: "I16",
    TType.I32: "I32",
    TType.I64: "I64",
    TType.DOUBLE: "Double",
    TType.STRING: "Binary",
}


class Struct(dict[int, Any]):
    """A struct's values by the number of their field. `types` has each field's Thrift type."""

    def __init__(self) -> None:
        self.types: dict[int, int] = {}


class Items(list[Any]):
    item_type: int


def read_struct(content: bytes) -> Struct:
    struct: Struct = _read(TCompactProtocol(TMemoryBuffer(content)), TType.STRUCT)
    return struct


def written(struct: Struct) -> bytes:
    _write(TCompactProtocol(buffer := TMemoryBuffer()), TType.STRUCT, struct)
    return bytes(buffer.getvalue())


def _read(protocol: Any, kind: int) -> Any:
    if kind == TType.STRUCT:
        struct = Struct()
        protocol.readStructBegin()
        while (field := protocol.readFieldBegin())[1] != TType.STOP:
            _, of_field, number = field
            struct.types[number], struct[number] = of_field, _read(protocol, of_field)
            protocol.readFieldEnd()
        protocol.readStructEnd()
        return struct
    if kind == TType.LIST:
        items = Items()
        items.item_type, count = protocol.readListBegin()
        items.extend(_read(protocol, items.item_type) for _ in range(count))
        protocol.readListEnd()
        return items
    return getattr(protocol, f"read{_SCALARS[kind]}")()


def _write(protocol: Any, kind: int, value: Any) -> None:
    if kind == TType.STRUCT:
        protocol.writeStructBegin("")
        for number, field in value.items():
            protocol.writeFieldBegin("", value.types[number], number)
            _write(protocol, value.types[number], field)
            protocol.writeFieldEnd()
        protocol.writeFieldStop()
        protocol.writeStructEnd()
    elif kind == TType.LIST:
        protocol.writeListBegin(value.item_type, len(value))
        for item in value:
            _write(protocol, value.item_type, item)
        protocol.writeListEnd()
    else:
        getattr(protocol, f"write{_SCALARS[kind]}")(value)
