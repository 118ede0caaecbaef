"""The texts that `predict` takes for a category, which an export has to list."""

import unicodedata
from collections.abc import Sequence

from exactree.model.feature import Feature, Value


def has_words(feature: Feature) -> bool:
    return bool(feature.values) and isinstance(feature.values[0], str)


def forms_of(values: Sequence[Value], feature: Feature) -> list[Value]:
    """Each value, and the same with its accents stored the other way."""
    texts = [value for value in values if isinstance(value, str) and not value.isascii()]
    forms = (unicodedata.normalize(form, text) for text in texts for form in ("NFC", "NFD"))
    return [*values, *dict.fromkeys(form for form in forms if form not in feature.codes)]
