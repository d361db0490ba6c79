"""Restating a model's account of an expression so that it says nothing of the person's looks.

Models mention "the woman" or "his beard" whatever they are asked, and no list of banned words is complete. So the
sentence is rebuilt from a closed vocabulary: the model chooses the terms and their order; nothing else gets through.
"""

import re

_MOODS = {
    "neutral": r"neutral|expressionless|blank|impassive",
    "calm": r"calm|relaxed|composed|serene",
    "smiling": r"smil(?:e|es|ing)",
    "grinning": r"grin(?:s|ning)?",
    "smirking": r"smirk(?:s|ing)?",
    "laughing": r"laugh(?:s|ing|ter)?|chuckl(?:e|es|ing)",
    "happy": r"happy|happiness|joy(?:ful)?|cheerful|pleased|delighted",
    "amused": r"amused|amusement",
    "playful": r"playful|silly|goofy|mischievous",
    "excited": r"excited|excitement|enthusiastic|animated(?= expression)",
    "serious": r"serious(?:ness)?|stern|solemn|earnest",
    "focused": r"focused|concentrat(?:ed|ing|ion)|attentive",
    "intense": r"intense|determined|determination",
    "thoughtful": r"thoughtful|contemplat(?:ive|ion)|pensive",
    "surprised": r"surprised?|astonish(?:ed|ment)|amaze(?:d|ment)",
    "shocked": r"shock(?:ed)?|startled",
    "confused": r"confus(?:ed|ion)|puzzled|perplexed",
    "sceptical": r"s[ck]eptic(?:al|ism)|doubtful|suspicious",
    "worried": r"worr(?:y|ied)|concern(?:ed)?|anxious|nervous",
    "afraid": r"afraid|fear(?:ful)?|scared|frightened",
    "sad": r"sad(?:ness)?|unhappy|somb(?:er|re)|sorrow(?:ful)?",
    "distressed": r"distress(?:ed)?|upset|pained",
    "crying": r"cry(?:ing)?|cries|tearful",
    "frowning": r"frown(?:s|ing)?|scowl(?:s|ing)?",
    "annoyed": r"annoy(?:ed|ance)|frustrat(?:ed|ion)|irritated|displeas(?:ed|ure)",
    "angry": r"angry|anger|furious|rage",
    "disgusted": r"disgust(?:ed)?",
    "grimacing": r"grimac(?:e|es|ing)",
    "bored": r"bored(?:om)?",
}
_ACTIONS = {
    "talk": r"talk(?:s|ing)?|speak(?:s|ing)?",
    "sing": r"sing(?:s|ing)",
    "shout": r"(?:shout|yell|scream)(?:s|ing)?",
    "raise their eyebrows": r"rais\w+ (?:\w+ ){0,2}(?:eye)?brows?|(?:eye)?brows? (?:\w+ )?(?:raised?|rise|lift(?:ed)?)",
    "furrow their brow": r"furrow\w*",
    "widen their eyes": r"wide(?:n\w*)?[ -](?:\w+ )?eye[sd]|eyes (?:are )?wide(?:n\w*)?",
    "close their eyes": r"clos\w+ (?:\w+ )?eyes|eyes (?:are )?closed?",
    "squint": r"squint(?:s|ing)?",
    "wink": r"wink(?:s|ing)?",
    "open their mouth": r"open\w*[ -](?:\w+ )?mouth(?:ed)?|mouth (?:\w+ ){0,2}open(?:s|ing)?",
    "purse their lips": r"purs(?:ed|es|ing)|pucker\w*|pout(?:s|ing)?",
    "stick out their tongue": r"stick\w* out \w+ tongue|tongue (?:\w+ )?out",
}
_DENIED = re.compile(r"(?:\b(?:not|no|never|neither|nor|without)|n['\u2019]t)\b.*?(?=[,.;]|\b(?:but|and|then|to)\b|$)")
_CHANGE = re.compile(r"\bfrom\b(.+?)\b(?:in)?to\b(.+)|(.+?)\b(?:then|later|before)\b(.+)")
_MAX_TERMS = 3


def restate_expression(text: str) -> str | None:
    """One or two sentences on the expression that `text` describes; None if it describes none."""
    text = _DENIED.sub("", text.lower())
    moods, actions = _terms(_MOODS, text), _terms(_ACTIONS, text)
    if not moods:
        return f"They {_listed(actions)}." if actions else None
    sentence = f"The person's expression is {_listed(moods)}."
    if change := _CHANGE.search(text):
        before, after = (_terms(_MOODS, half) for half in change.groups() if half is not None)
        if before and after and before != after:
            sentence = f"The person's expression changes from {_listed(before)} to {_listed(after)}."
    return f"{sentence} They {_listed(actions)}." if actions else sentence


def _terms(vocabulary: dict[str, str], text: str) -> list[str]:
    """The vocabulary's terms that occur in the text, in its order."""
    found = []
    for term, pattern in vocabulary.items():
        # "Smile lines" are wrinkles.
        if match := re.search(rf"\b(slight(?:ly)? |faint |subtle )?(?:{pattern})\b(?! lines)", text):
            found.append((match.start(), f"slightly {term}" if match[1] and vocabulary is _MOODS else term))
    return [term for _, term in sorted(found)[:_MAX_TERMS]]


def _listed(terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"{', '.join(terms[:-1])} and {terms[-1]}"
