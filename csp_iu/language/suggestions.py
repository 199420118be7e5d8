"""Says what is wrong with a sentence, and shows valid ones that it might mean.

Every sentence is parsed before it is shown. One that may say something else is shown as such.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from csp_iu.language.doubts import AMOUNTS, DOUBTS
from csp_iu.language.expressions import UNIT_WORDS, fold
from csp_iu.language.look_alikes import compares_labels, look_alikes
from csp_iu.language.mentions import Reading
from csp_iu.language.plain_wording import Draft, drafts, english
from csp_iu.language.rewriting import Table
from csp_iu.language.sentence_grammar import keywords
from csp_iu.language.sentence_reader import Reader
from csp_iu.language.spelling import misspelt, unknown_label
from csp_iu.language.terms import Vocabulary

_MOST_SHOWN = 3
# These bound the search, on a sentence that has many readings or many doubts.
_MOST_DRAFTS = 4
_MOST_TRIED = 30
_MOST_STEPS = 8
# This lets a long label have two slips, and a short one a slip and a plural.
_LIKENESS_OF_A_LABEL = 0.75

_SOFTENED = {"always": "often", "never": "seldom"}


class _Suggestion(NamedTuple):
    """Valid sentences that together make one reading, and what the author should know of it."""

    sentences: tuple[str, ...]
    remarks: tuple[str, ...] = ()

    def __str__(self) -> str:
        sentences = " together with ".join(f"`{sentence}`" for sentence in self.sentences)
        return f"{sentences} ({'; '.join(self.remarks)})" if self.remarks else sentences


class Adviser:
    """Both functions give a meaning or None: one of a sentence, and the other of a draft."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        of_sentence: Callable[[str], object],
        of_draft: Callable[[Draft], object],
    ) -> None:
        self._vocabulary = vocabulary
        self._of_sentence = of_sentence
        self._of_draft = of_draft

    def advice(self, sentence: str, mistake: str | None) -> str:
        """The message for a refused sentence. It has a `mistake` if only its meaning was wrong."""
        readings = self._drafts(sentence)
        if found := self._valid(readings):
            return f"a name here can be read in more than one way; write {_either(found)}"
        if found := self._resolved(readings, AMOUNTS):
            return f"{mistake or 'an amount cannot be read'}. Try {_either(found)}"
        if any(compares_labels(draft.reading.text) for draft in readings):
            problem = "no rule compares the sizes or counts of two labels; give each its own bound"
            return problem + self._examples(readings)
        if found := self._resolved(readings, DOUBTS):
            if len(found) == 1:
                return f"no rule says just this; the nearest is {found[0]}"
            return f"this could mean several things; write {_either(found)}"
        strangers = self._unknown_words(readings)
        if correction := self._corrected(sentence, strangers):
            return correction
        if example := self._relabelled(sentence, strangers):
            problem = unknown_label(strangers[0], [*self._vocabulary.sets])
            return f"{problem}. With other labels, a valid sentence is {example}"
        problem = mistake or self._problem(sentence, readings, strangers)
        return problem + self._examples(readings)

    def _drafts(self, sentence: str) -> list[Draft]:
        return list(islice(drafts(sentence, self._vocabulary), _MOST_DRAFTS))

    # Sentences that say the same

    def _valid(self, readings: Iterable[Draft]) -> list[_Suggestion]:
        shown = (self._shown(draft) for draft in readings if self._of_draft(draft))
        return list(dict.fromkeys(each for each in shown if each))[:_MOST_SHOWN]

    def _resolved(self, readings: Iterable[Draft], table: Table) -> list[_Suggestion]:
        """The valid sentences that a table leads to, through as many of its rows as they need."""
        found: dict[tuple[str, ...], _Suggestion] = {}
        pending: list[tuple[Draft, tuple[str, ...], int]] = [(draft, (), 0) for draft in readings]
        for _ in range(_MOST_TRIED):
            if not pending or len(found) == _MOST_SHOWN:
                break
            draft, remarks, steps = pending.pop(0)
            if steps and self._of_draft(draft) and (shown := self._shown(draft)):
                found.setdefault(shown.sentences, shown._replace(remarks=remarks))
            elif steps < _MOST_STEPS:
                for reading, remark in _alternatives(draft, table):
                    said = tuple(dict.fromkeys(filter(None, (*remarks, remark))))
                    pending.append((reading, said, steps + 1))
        return list(found.values())

    def _shown(self, draft: Draft) -> _Suggestion | None:
        """The draft in canonical words, with no more quotes than it needs."""
        sentences = []
        for reading in draft.sentences():
            if draft.is_soft:
                reading = reading._replace(text=_softened(reading.text))
            quoted, bare = reading.spelt_out(), reading.spelt_out(reading.names)
            if (meaning := self._of_sentence(quoted)) is None:
                return None
            sentences.append(bare if self._of_sentence(bare) == meaning else quoted)
        return _Suggestion(tuple(sentences))

    # Unknown words

    def _unknown_words(self, readings: list[Draft]) -> list[str]:
        known = english() | DOUBTS.words
        words = readings[0].reading.text.split() if readings else []
        return [word for word in words if word.isidentifier() and fold(word) not in known]

    def _corrected(self, sentence: str, strangers: list[str]) -> str | None:
        """Advice for a slip in one word, if mending it makes sense of the whole."""
        labels = [*self._vocabulary.sets]
        choices = [*labels, *self._vocabulary.relations, *keywords(), *sorted(english())]
        for word in strangers[:_MOST_SHOWN]:
            alike = get_close_matches(word, labels, cutoff=_LIKENESS_OF_A_LABEL)
            for meant in [*misspelt(word, choices), *alike][:_MOST_SHOWN]:
                if meant in UNIT_WORDS and len(meant) <= len("km2"):
                    continue  # Another unit is no slip.
                mended = self._drafts(_replaced(sentence, word, meant))
                if found := self._valid(mended) or self._resolved(mended, DOUBTS):
                    noun = "label" if meant in labels else "word"
                    return f"unknown {noun} '{word}'; did you mean '{meant}'? Try {_either(found)}"
        return None

    def _relabelled(self, sentence: str, strangers: list[str]) -> _Suggestion | None:
        """The sentence with labels in place of its unknown words, if that makes sense of it."""
        spare = (label for label in self._vocabulary.sets if fold(label) not in fold(sentence))
        for word in strangers:
            sentence = _replaced(
                sentence, word, f'"{next(spare, self._vocabulary.labels[0].text)}"'
            )
        mended = self._drafts(sentence) if strangers else []
        return next(iter(self._valid(mended) or self._resolved(mended, DOUBTS)), None)

    def _problem(self, sentence: str, readings: list[Draft], strangers: list[str]) -> str:
        if strangers:
            return f"unknown word '{strangers[0]}'"
        reader = Reader(sentence, self._vocabulary)
        reader.read()
        # Where the reader stops at plain wording, what it expected is beside the point.
        is_canonical = not readings or not reader.rest[:1].isalpha()
        return reader.problem() if is_canonical else "no rule has this form"

    # Sentences that are only alike

    def _examples(self, readings: list[Draft]) -> str:
        """The end of a message: valid sentences about the author's labels, as a form to follow."""
        text, names = readings[0].reading if readings else ("", ())
        own = [names[int(position)] for position in re.findall(r"@(\d+)", text)]
        known = [name for name in own if self._vocabulary.sets.get(name)]
        labels = (list(dict.fromkeys([*known, *islice(self._vocabulary.sets, 2)])) * 2)[:2]
        for forms in look_alikes(text):
            attempts = (Draft(Reading(form, tuple(labels)), is_soft=False) for form in forms)
            shown = [each for each in map(self._shown, attempts) if each]
            if len(shown) == len(forms):
                return f". These only show the form of a rule: {_either(shown)}"
        return ""


def _alternatives(draft: Draft, table: Table) -> Iterator[tuple[Draft, str]]:
    """The readings, each with its remark, of the first row that changes a clause of the draft."""
    clauses = draft.reading.text.split(" ; ")
    for row in table.rows:
        options = [replacement.partition("--") for replacement in row.replacements]
        texts = [" ; ".join(row.rewrite(each, new) for each in clauses) for new, _, _ in options]
        if any(text != draft.reading.text for text in texts):
            for text, (_, _, remark) in zip(texts, options, strict=True):
                is_soft = draft.is_soft or text.startswith("usually ")
                reading = draft.reading._replace(text=text.removeprefix("usually "))
                yield Draft(reading, is_soft), remark.strip()
            return


def _softened(text: str) -> str:
    words = [_SOFTENED.get(word, word) for word in text.split()]
    return " ".join(words) if words != text.split() else f"usually {text}"


def _replaced(sentence: str, word: str, other: str) -> str:
    return re.sub(rf"\b{re.escape(word)}\b", lambda _: other, sentence)


def _either(suggestions: list[_Suggestion]) -> str:
    return ", or ".join(map(str, suggestions))
