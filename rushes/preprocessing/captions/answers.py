"""Judging and tidying what a model wrote."""

import re
from dataclasses import dataclass

_FULL_STOP = re.compile(r"""[.!?。\uff01\uff1f]["'”\u2019)]*$""")
_SENTENCE_GAP = re.compile(r"""(?:(?<=[.!?])|(?<=[.!?]["'”]))\s+|(?<=[。\uff01\uff1f])""")
_MARKDOWN = re.compile(r"\*\*|^\s*(?:#+|[-*•]|\d+\.)\s+", re.MULTILINE)
_REFUSAL = re.compile(
    r"^(?:sorry|unfortunately|as an ai|unanswerable|i(?: m| am) (?:sorry|unable|not able)"
    r"|i (?:apologi[sz]e|cannot|can t|can not|won t|(?:don t|do not) (?:know|see)))\b"
)
_STUTTER = re.compile(r"\b(\w+(?: \w+){0,7})(?: \1\b){2,}|([^\d]{1,12}?)\2{5,}")
_GUESS = re.compile(r", (?:which |possibly )?(?:suggest(?:s|ing)|indicat(?:es|ing)|impl(?:ies|ying))\b[^.!?]*")
_MIN_FRESH_TRIGRAMS = 0.6


@dataclass(frozen=True)
class Answer:
    """A model's reply. `finished` is false when the token limit cut it off."""

    text: str
    finished: bool = True


@dataclass(frozen=True)
class Unusable:
    """Why a reply, or in the end a clip, gave no caption."""

    detail: str


def tidy(answer: Answer, question: str) -> str | Unusable:
    """The answer as whole sentences on one line, or what is wrong with it."""
    sentences = split_sentences(_MARKDOWN.sub("", answer.text))
    if not sentences:
        return Unusable("empty answer")
    if _REFUSAL.match(_words(sentences[0])):
        return Unusable("refusal")
    if _loops(sentences):
        return Unusable("looping answer")
    if not _FULL_STOP.search(sentences[-1]):
        last = sentences.pop()
        if answer.finished:
            sentences.append(last.rstrip(",;:") + ".")
    if not sentences:
        return Unusable("cut off before the end of a sentence")
    asked = {_words(sentence) for sentence in split_sentences(question)}
    return " ".join(s for s in sentences if _words(s) not in asked) or Unusable("echo of the prompt")


def without_guesses(text: str) -> str:
    """Drop tails such as ", suggesting that they are a tourist": they tell of nothing in the picture."""
    return _GUESS.sub("", text)


def split_sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_GAP.split(" ".join(text.split())) if _words(part)]


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _loops(sentences: list[str]) -> bool:
    plain = [_words(sentence) for sentence in sentences]
    text = " ".join(plain)
    if len(set(plain)) < len(plain) or _STUTTER.search(text):
        return True
    words = text.split()
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    return len(set(trigrams)) < _MIN_FRESH_TRIGRAMS * len(trigrams)
