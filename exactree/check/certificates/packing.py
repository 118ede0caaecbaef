"""Long lists of whole numbers as short text.

Each number is replaced by its difference from the one before, in 64 bits. The lowest bytes of
all these come first, then the next, and so on. That is compressed by zlib, and written in base64.
"""

import base64
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.formats import expect
from exactree.polling import poll

MOST_NUMBERS = 2**27
_ALWAYS_ALLOWED, _FOR_A_CHARACTER = 2**20, 2
_CHUNK = 2**22  # bytes between two polls


def packed(numbers: NDArray[Any]) -> str:
    differences = np.diff(numbers, prepend=0).astype("<i8")
    deflater, parts = zlib.compressobj(1), []
    for plane in differences.view(np.uint8).reshape(-1, 8).T:
        poll()
        parts.append(deflater.compress(plane.tobytes()))
    return base64.b64encode(b"".join([*parts, deflater.flush()])).decode()


def most_numbers(texts: Iterable[str]) -> int:
    """Give how many numbers one list may hold, among lists that take so much text in all.

    A real proof takes over a character for each step. Text that swells to far more is refused
    before it is unpacked, so that memory and time stay in proportion to the file.
    """
    return min(_ALWAYS_ALLOWED + _FOR_A_CHARACTER * sum(map(len, texts)), MOST_NUMBERS)


def unpacked_table(given: Any, name: str, fields: Sequence[str]) -> NDArray[np.int64]:
    """Give [row, field], from an object with a packed list for each field."""
    most = most_numbers(expect.entries(given, name, fields).values())
    columns = [unpacked(given[field], f"{name}.{field}", most) for field in fields]
    if len(set(map(len, columns))) > 1:
        raise Rejected(f"the lists of {name} differ in length")
    return np.column_stack(columns)


def packed_table(table: NDArray[Any], fields: Sequence[str]) -> dict[str, str]:
    return dict(zip(fields, map(packed, table.T), strict=True))


def unpacked(text: str, name: str, most: int = _ALWAYS_ALLOWED) -> NDArray[np.int64]:
    inflater, planes = zlib.decompressobj(), bytearray()
    try:
        rest = base64.b64decode(text, validate=True)
        while not inflater.eof and (part := inflater.decompress(rest, _CHUNK)):
            poll()
            planes += part
            rest = inflater.unconsumed_tail
            if len(planes) > 8 * min(most, MOST_NUMBERS):
                raise Rejected(f"{name} is swollen: it holds more numbers than its size allows")
    except (ValueError, zlib.error):
        raise Rejected(f"{name} is damaged") from None
    if not inflater.eof or len(planes) % 8:
        raise Rejected(f"{name} is cut short")
    differences = np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view("<i8")
    return np.cumsum(differences, dtype=np.int64)
