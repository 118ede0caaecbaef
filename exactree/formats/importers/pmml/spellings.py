"""The PMML by which an exported tree reads booleans and padded words as `predict` does.

The exporter writes it, and the importer knows it again.
"""

from xml.etree.ElementTree import Element, SubElement

from exactree.formats.shared.blanks import BLANKS
from exactree.model.columns.spellings import TRUTH_WORDS, gap_words, ignores_padding
from exactree.model.feature import Feature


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


def bare_word(name: str, source: Feature) -> Element:
    """A field `name` that is `source`, without its padding if that does not count, or missing if it
    is a word for a gap."""
    field = Element("DerivedField", name=name, optype="categorical", dataType="string")
    parent = SubElement(field, "Apply", function="if", invalidValueTreatment="asIs")
    SubElement(SubElement(parent, "Apply", function="isNotMissing"), "FieldRef", field=source.name)
    if gaps := gap_words(source):
        parent = SubElement(parent, "Apply", function="if", invalidValueTreatment="asIs")
        is_a_word = SubElement(parent, "Apply", function="isNotIn")
        _add_stripped(SubElement(is_a_word, "Apply", function="lowercase"), source.name)
        for word in gaps:
            SubElement(is_a_word, "Constant", dataType="string").text = word
    if ignores_padding(source):
        _add_stripped(parent, source.name)
    else:
        SubElement(parent, "FieldRef", field=source.name)
    return field


def _add_stripped(parent: Element, source: str) -> None:
    """PMML's own trimBlanks leaves Unicode's spaces, such as the one that does not break."""
    blanks = "[" + "".join(f"\\x{{{ord(letter):x}}}" for letter in BLANKS) + "]+"
    stripped = SubElement(parent, "Apply", function="replace")
    SubElement(stripped, "FieldRef", field=source)
    for text in (f"^{blanks}|{blanks}$", ""):
        SubElement(stripped, "Constant", dataType="string").text = text


def _add_word(parent: Element, source: str) -> None:
    trimmed = SubElement(
        SubElement(parent, "Apply", function="lowercase"), "Apply", function="trimBlanks"
    )
    SubElement(trimmed, "FieldRef", field=source)


def outline(root: Element) -> list[object]:
    """The same for elements that differ only in their layout."""
    return [(e.tag, e.attrib, len(e), (e.text or "").strip()) for e in root.iter()]
