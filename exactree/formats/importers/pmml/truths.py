"""The PMML by which an exported tree reads a boolean, whether as one, as a number or as a word.

The exporter writes it, and the importer knows it again.
"""

from xml.etree.ElementTree import Element, SubElement

from exactree.model.columns.spellings import TRUTH_WORDS


def truth_as_number(name: str, source: str) -> Element:
    """A field `name` that is the text field `source` as a number."""
    field = Element("DerivedField", name=name, optype="continuous", dataType="double")
    parent = SubElement(field, "Apply", function="if")
    SubElement(SubElement(parent, "Apply", function="isNotMissing"), "FieldRef", field=source)
    for truth in (True, False):
        parent = SubElement(parent, "Apply", function="if")
        is_listed = SubElement(parent, "Apply", function="isIn")
        _add_word(is_listed, source)
        for word in (word for word, meaning in TRUTH_WORDS.items() if meaning == truth):
            SubElement(is_listed, "Constant", dataType="string").text = word
        SubElement(parent, "Constant", dataType="string").text = str(int(truth))
    _add_word(parent, source)
    return field


def _add_word(parent: Element, source: str) -> None:
    trimmed = SubElement(
        SubElement(parent, "Apply", function="lowercase"), "Apply", function="trimBlanks"
    )
    SubElement(trimmed, "FieldRef", field=source)


def source_of_truth(field: Element) -> str | None:
    """The field that this one reads, if it is exactly what `truth_as_number` makes."""
    reference = field.find(".//FieldRef")
    source = "" if reference is None else reference.get("field", "")
    is_ours = outline(field) == outline(truth_as_number(field.attrib["name"], source))
    return source if is_ours else None


def outline(root: Element) -> list[object]:
    """The same for elements that differ only in their layout."""
    return [(e.tag, e.attrib, len(e), (e.text or "").strip()) for e in root.iter()]
