import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactree import InputError, load
from exactree.formats.files import decode

LETTERS = 'abc,;\n\r"é€£ßÃ©’– 12$\x1b'


@given(st.text(LETTERS), st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"]))
def test_a_byte_order_mark_says_the_encoding_and_is_dropped(text, encoding):
    assert decode(("\ufeff" + text).encode(encoding)) == text


@given(st.text(LETTERS + "木ж"))
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode()) == text


@given(st.text(LETTERS))
def test_other_bytes_are_windows_1252(text):
    assert decode(f"{text}é €".encode("cp1252")) == f"{text}é €"


@pytest.mark.parametrize("byte", b"\x81\x8d\x8f\x90\x9d")
def test_a_byte_that_windows_1252_lacks_is_kept(byte):
    assert decode(b"caf\xe9 %c" % byte) == f"café {chr(byte)}"


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"])
def test_a_bare_byte_order_mark_is_no_text_and_no_complaint(content, caplog):
    assert (decode(content), caplog.text) == ("", "")


def test_the_last_byte_of_a_large_file_counts():
    assert decode(b"abc,123\n" * 2_000_000 + b"\x80").endswith("3\n€")


def test_what_is_no_path_is_refused_by_its_type():
    with pytest.raises(InputError, match="expected the path of a file, not dict"):
        load({})
