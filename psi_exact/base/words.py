"""Words, in every script."""

from itertools import pairwise

import regex

# Chinese and Japanese, in which a character counts as a word.
_SYLLABIC = r"[\u3040-\u30ff\u3400-\u9fff\p{Ideographic}\p{Yi}\uff66-\uff9f]"
# Thai, Lao, Khmer, Burmese and others, whose words have several letters and no spaces between them.
_UNSPACED = r"[[\p{Line_Break=Complex_Context}\p{Javanese}\p{Balinese}]&&[\p{L}\p{M}]]"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--{_SYLLABIC}--{_UNSPACED}]"
_ATTACHED = r"[\p{M}\u200c\u200d]"  # vowel signs, accents and joiners
_GAPS = r"\s\u200b\u0f0b\u1361"  # with the zero-width space, and the marks that Tibetan and Ethiopic use for one
UNSPACED_WORD_LENGTH = 6  # characters in a Thai word, roughly

# One Latin letter is no word, as in scikit-learn. One letter of a script without case, such as Korean, often is.
_WORD = regex.compile(rf"(?V1){_SYLLABIC}|{_LETTER}[{_LETTER}{_ATTACHED}]+|[\p{{Lo}}&&{_LETTER}]")
_ASCII_WORD = regex.compile(r"(?a)\w\w+")
_UNSPACED_RUN = regex.compile(rf"(?V1){_UNSPACED}+")
_LETTER_WITH_MARKS = regex.compile(r"\X")
_COUNTED = regex.compile(rf"(?V1){_SYLLABIC}|{_UNSPACED}{{1,{UNSPACED_WORD_LENGTH}}}|[^{_GAPS}{_SYLLABIC}{_UNSPACED}]+")


def words(text: str) -> list[str]:
    """What a text is counted by. Where only a dictionary could find the words, pairs of letters stand in for them."""
    if text.isascii():
        return list(_ASCII_WORD.findall(text))
    found = list(_WORD.findall(text))
    for run in _UNSPACED_RUN.findall(text):
        letters = _LETTER_WITH_MARKS.findall(run)
        found += [first + second for first, second in pairwise(letters)] or letters
    return found


def count_words(text: str) -> int:
    """About how many a reader would see, which tells a text from a name."""
    return len(_COUNTED.findall(text))
