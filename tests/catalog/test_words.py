import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from borso.catalog.words import comparable, words

quick = settings(derandomize=True, deadline=None, max_examples=300)
han = st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FA5), max_size=5)


def test_known_words():
    assert words("Straße d'Œuvre, İstanbul_1453") == ["strasse", "d", "oeuvre", "istanbul", "1453"]
    assert words("Ἀθῆναι") == words("ΑΘΗΝΑΙ")
    assert words("ＡＢＣ汉代镜") == ["abc", "汉", "代", "镜", "汉代", "代镜"]
    assert words("汉代镜", query=True) == ["汉代", "代镜"]
    assert words("ताज महल") == ["ताज", "महल"]
    assert words("ガ") != words("カ")


@quick
@given(st.text())
def test_words_do_not_depend_on_unicode_form_and_hold_no_query_syntax(text):
    found = words(text)
    assert found == words(unicodedata.normalize("NFD", text))
    assert comparable(text) == comparable(unicodedata.normalize("NFD", text))
    assert all(c.isalnum() for word in found for c in word if c.isascii())


@quick
@given(han, han.filter(bool), han)
def test_a_chinese_word_is_found_inside_any_phrase(before, word, after):
    assert set(words(word, query=True)) <= set(words(before + word + after))
