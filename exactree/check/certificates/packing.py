"""Long lists of whole numbers as short text.

Each number is replaced by its difference from the one before, in 64 bits. The lowest bytes of
all these come first, then the next, and so on. That is compressed by zlib, and written in base64.
"""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.polling import poll

MOST_NUMBERS = 2**27
_CHUNK = 2**22  # bytes between two polls


def packed(numbers: NDArray[Any]) -> str:
    differences = np.diff(numbers, prepend=0).astype("<i8")
    deflater, parts = zlib.compressobj(1), []
    for plane in differences.view(np.uint8).reshape(-1, 8).T:
        poll()
        parts.append(deflater.compress(plane.tobytes()))
    return base64.b64encode(b"".join([*parts, deflater.flush()])).decode()


def unpacked(text: str, name: str) -> NDArray[np.int64]:
    inflater, planes = zlib.decompressobj(), bytearray()
    try:
        rest = base64.b64decode(text, validate=True)
        while not inflater.eof and (part := inflater.decompress(rest, _CHUNK)):
            poll()
            planes += part
            rest = inflater.unconsumed_tail
            if len(planes) > 8 * MOST_NUMBERS:
                raise Rejected(f"{name} holds more than {MOST_NUMBERS:,} numbers")
    except (ValueError, zlib.error):
        raise Rejected(f"{name} is damaged") from None
    if not inflater.eof or len(planes) % 8:
        raise Rejected(f"{name} is cut short")
    differences = np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view("<i8")
    return np.cumsum(differences, dtype=np.int64)
