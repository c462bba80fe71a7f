"""The one tokenizer for keywords: any case, accents ignored, unspaced scripts as n-grams."""

import re
import unicodedata

# Latin accents, Hebrew points and Arabic vowels. Other scripts' marks tell words apart.
_IGNORED = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0640\u0670\u00ad]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003ffff]+)"
)
_LONGEST_WORD = 100


class _Folding(dict[int, str]):
    """A translation table that fills itself in."""

    def __missing__(self, point: int) -> str:
        bare = _IGNORED.sub("", unicodedata.normalize("NFKD", chr(point)).casefold())
        letters = unicodedata.normalize("NFC", bare.translate(_PLAIN))
        self[point] = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in letters)
        return self[point]


_FOLDING = _Folding()


def words(text: str, *, query: bool = False) -> list[str]:
    """Stored text has unigrams and bigrams; a query needs only the longest it can form."""
    folded = unicodedata.normalize("NFKC", text).translate(_FOLDING)
    found = []
    for position, run in enumerate([folded] if folded.isascii() else _UNSPACED.split(folded)):
        if position % 2 == 0:
            found += [word[:_LONGEST_WORD] for word in run.split()]
        else:
            bigrams = [run[i : i + 2] for i in range(len(run) - 1)]
            found += bigrams if query and bigrams else [*run, *bigrams]
    return found


def comparable(text: str) -> str:
    """The form in which names and values are equal whatever their case, spacing or encoding."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(unicodedata.normalize("NFKC", folded).split())
