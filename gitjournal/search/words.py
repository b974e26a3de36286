"""Splits text into the terms under which it is indexed and looked up: words, stems and stop words.

Stop words are indexed, but a query with other words drops them. The lists for other languages are model-written.

Every word is indexed under its English stem. An entry in another language is also indexed under that language's
stems, and a query that is not clearly English looks up its stems in every language. Those stems have a prefix, so
they never match the terms of an English entry: `pasta` is `past` in Spanish.
"""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from Stemmer import Stemmer

from gitjournal.records.text import normalized

# Stemmers are not thread-safe.
_STEMMER_LOCK = threading.Lock()

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which spaces do not mark off every word.
UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
_ACCENTS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f"
# Indic vowel signs are marks, which `\w` leaves out.
LETTER = rf"(?:[^\W_{UNSPACED}]|[{_ACCENTS}\u0900-\u0963\u0966-\u0dff])"

_ACCENT = re.compile(f"[{_ACCENTS}]")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_PART = re.compile(r"\d+(?:\.\d+)*|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_JOINT = re.compile(r"[_./\\-]+|::?|->")
_SHORTENED = re.compile(r"(v\d+)\..+|0x([0-9a-f]{4,})", re.IGNORECASE)
_MAX_TERM = 64

# Prefixes of non-English stems, for text whose language is known and for text where it is guessed.
_KNOWN_PREFIX = "~"
_GUESSED_PREFIX = "?"

_PLAIN_WORD = re.compile(r"(?<!\w)[^\W\d_]{3,40}(?!\w)")
_BETWEEN_WORDS = re.compile(r"[\s'’,?¿!]+")
_MIN_STEM = 3
_MIN_GUESS = 4
# Without these endings, an English word is often another one: `corner`, `planet`, `quota`.
_ENGLISH_ENDING = re.compile(r"[aeiouy]?s?|(?:[aeo]?r|[ei]t|a[ln]|i[cn]|[ae]nt|ate|ite|ive|ing|ment)s?")
_MIN_GUESS_BEFORE_AN_ENGLISH_ENDING = 6
# Longer text without a function word is a log or a list of names.
_MAX_GUESSED_WORDS = 16
_MIN_SIGNS_IN_MIXED_TEXT = 5


@cache
def word_pattern() -> re.Pattern[str]:
    """Matches a word. It is compiled on first use, since its wide ranges take milliseconds."""
    return re.compile(
        rf"""(?P<unspaced>[{UNSPACED}]+)
        | (?:[cCgG]\+\+|[cCfF]\#(?![^\W{UNSPACED}]))
        | (?:\#(?=\d))? {LETTER}+ (?:(?<=\d)\.(?=\d){LETTER}+)*""",
        re.VERBOSE,
    )


class Language(NamedTuple):
    name: str
    """As Snowball calls it."""
    letters: frozenset[str]
    stop_words: frozenset[str]
    """Function words that mean nothing in English or in code, and so are signs of the language."""
    look_alikes: frozenset[str]
    """Function words that are also English or code, such as `die`. Stop words only in a query in this language."""


def _language(name: str, letters: str, stop_words: str, look_alikes: str = "") -> Language:
    return Language(name, frozenset(letters), frozenset(stop_words.split()), frozenset(look_alikes.split()))


_LATIN = "abcdefghijklmnopqrstuvwxyz"

_LANGUAGES = (
    _language(
        "german",
        _LATIN + "äöüß",
        """der das dem des ein eine einen einem einer eines kein keine keinen dieser diese dieses diesem diesen
        ich er sie es wir ihr uns euch sich mich mein meine unser unsere unseren unserer sein seine ihre wer wie
        wo wann warum wieso weshalb welche welcher welches welchen welchem ist sind waren wird werden wurde wurden
        habe haben hatte kann können muss müssen soll sollen darf und oder aber wenn dass weil ob als auch nicht
        nur noch schon auf aus bei beim für im mit nach über um unter vom von vor zu zum zur durch ohne hier""",
        "die den du bin war hat man dir an in am was will so",
    ),
    _language(
        "french",
        _LATIN + "àâæçéèêëîïôœùûüÿ",
        """le la les un une des de au aux ce cet cette ces je tu il elle nous vous ils elles se mes notre nos
        votre vos leur leurs sa qui que qu quoi quel quelle quels quelles où quand pourquoi est sont était
        été être avons avez ont avoir peut doit et ou mais donc si ne pas à dans en sur avec chez depuis""",
        "ses du mon ma ton son pour par sans comment car plus maintenant regarde accord te a on me y l j n c",
    ),
    _language(
        "spanish",
        _LATIN + "áéíñóúü",
        """el la los las un una unos unas lo al de este esta estos estas ese esa eso esto él ella ellos nosotros
        se le les nos mis tu sus nuestro nuestra nuestros que qué quién cuál cuáles cómo como cuándo cuando dónde
        donde porque es está están fue ser hemos puede debe pero si en por para sobre desde entre hasta""",
        "del con sin son era hay ha han algo todos su mi yo no y o a me",
    ),
    _language(
        "italian",
        _LATIN + "àèéìòù",
        """il lo la gli le un uno una di dei degli della delle dello al alla alle agli da dal dalla nel nella nei
        nelle sul sulla sui questo questa questi queste quello quella tu lui lei noi voi loro si ne nostro nostra
        che cosa quale quali quando perché è sono siamo essere abbiamo hanno può deve se anche tra fra""",
        "ed del dell all con per non come dove chi ha ho era ma su io ci mi ai col e o a in i l",
    ),
    _language(
        "portuguese",
        _LATIN + "àáâãçéêíóôõú",
        """um uma umas de da das na nos ao aos à às pelo pela pelos pelas este esta isto esse essa isso ele
        ela eles elas nós você se seu sua seus suas nosso nossa que quem qual quais como quando onde porque é são
        está estão foi foram ser temos tem pode deve ou mas não em por para sobre entre até""",
        "bom nas sem os dos com no eu era e o a as do me",
    ),
    _language(
        "dutch",
        _LATIN + "éèëïöü",
        """de het een deze dit dat ik je jij hij zij ze wij jullie ons onze mijn zich er wie wat waar wanneer
        waarom welke welk zijn waren wordt worden werd heb hebben heeft kan kunnen moet moeten zal en maar als
        omdat ook niet geen nog aan bij naar om te uit voor zonder hier""",
        "ga tot die van met op door over hoe dan al is was we of in had me",
    ),
    _language(
        "swedish",
        _LATIN + "åäöé",
        """en ett det de dem denna detta dessa jag hon ni vår vårt våra sitt sina vem vad hur när varför
        vilken vilket vilka är varit blir blev har hade kan ska skall måste och eller om att som inte också på
        av för från ur utan efter här där""",
        "oss den du vi han min sin sig var men med till vid under man i",
    ),
    _language(
        "polish",
        _LATIN + "ąćęłńóśźż",
        """ta te tego tej tym ona oni się nasz nasza nasze naszej kto jak gdzie kiedy dlaczego czy jaki jaka
        jakie który która które są był była było być może musi oraz lub albo że jeśli nie na ze od dla
        przez przy bez już""",
        "jest co ten ale ma po za pod w z o i a to do my on",
    ),
    _language(
        "russian",
        "абвгдеёжзийклмнопрстуфхцчшщъыьэюя",
        """я ты он она оно мы вы они мне нас нам вас вам его её ее их им мой наш наша наше наши это этот эта эти
        этого этом тот то кто что как где когда почему зачем какой какая какое какие какую который которая
        которые есть был была было были быть будет может можно должен и а но или если чтобы ли же бы не ни в во
        на с со к по за из от до для о об у при про без над под через уже так там здесь""",
    ),
)


_ENGLISH_FUNCTION_WORDS = """a an the this that these those some any such i me my mine myself we us our ours ourselves
you your yours yourself he him his himself she her hers herself it its itself they them their theirs themselves what
when where which who whom whose why how am is are was were be been being do does did doing have has had having can
could may might must shall should will would and or but if so than then as not of at by for from in into on to with
about there s t d ll m re ve"""
_ENGLISH_STOP_WORDS = frozenset(_ENGLISH_FUNCTION_WORDS.split())
# These identify their language, but are not dropped, since developers also type them as acronyms.
_ALSO_ACRONYMS = {"der", "des", "mit", "est", "dat"}
STOP_WORDS = _ENGLISH_STOP_WORDS.union(*(language.stop_words for language in _LANGUAGES)) - _ALSO_ACRONYMS


def stem(word: str, language: str = "english") -> str:
    """The stem of a word in lower case, which must still have its accents."""
    with _STEMMER_LOCK:
        return str(_stemmer(language).stemWord(word))


@cache
def _stemmer(language: str) -> Stemmer:
    # Callers keep caches of their own.
    return Stemmer(language, maxCacheSize=0)


def is_stop_word(written: str) -> bool:
    """Whether the word, with its case and accents, is a stop word. `es` is one, but `ES` is a name."""
    is_acronym = len(written) > 1 and written.isupper()
    return written.lower() in (_ENGLISH_STOP_WORDS if is_acronym else STOP_WORDS)


class Word(NamedTuple):
    """One word as its stemmed term, with the other terms that find it."""

    term: str
    parts: tuple[str, ...] = ()
    """Together these stand for the word: `user` and `id` for `userId`."""
    hints: tuple[str, ...] = ()
    """Terms that make a match closer, but do not make one: `foobar` at the `bar` of `foo::bar`."""
    is_stop_word: bool = False
    stems: tuple[str, ...] = ()
    """Only in a query: the terms under which the word's other forms are indexed in entries that are not English."""
    is_grammar: bool = False
    """Only in a query: Japanese, Chinese or Korean grammar or politeness. Search finds it, but it names no topic."""


def fold(text: str) -> str:
    """The text without case or accents."""
    return _fold_case(_strip_accents(text))


def composed(text: str) -> str:
    """The text with its accents, in one spelling for each letter."""
    # The trade mark sign would become letters of the word before it.
    return text if text.isascii() else normalized("NFKC", text.replace("™", " ").replace("\u00ad", ""))


def words(text: str) -> Iterator[Word]:
    """The words of a text. In an unspaced script each pair of neighbouring characters is one."""
    text = composed(text)
    previous = None
    for match in word_pattern().finditer(text):
        if run := match["unspaced"]:
            yield from (Word(run[start : start + 2]) for start in range(max(len(run) - 1, 1)))
            previous = None
            continue
        word = _cached_word(match[0]) if len(match[0]) <= _MAX_TERM else _word(match[0])
        if not word.term:
            continue
        if previous and _JOINT.fullmatch(text, previous.end(), match.start()):
            word = word._replace(hints=(*word.hints, _joined_term(previous[0], match[0])))
        yield word
        previous = match


class Terms(NamedTuple):
    terms: tuple[str, ...]
    distinctive: tuple[str, ...]
    """One for each word that is not a stop word. These make up a document's length."""


def terms(piece: str) -> Terms:
    """Every term under which a piece of text is found, with repeats."""
    return _cached_terms(piece) if len(piece) <= _MAX_TERM else _terms(piece)


def _terms(piece: str) -> Terms:
    all_terms: list[str] = []
    distinctive: list[str] = []
    for word in words(piece):
        all_terms += (word.term, *word.parts, *word.hints)
        if not word.is_stop_word:
            distinctive.append(word.term)
    if not piece.isascii():
        for match in word_pattern().finditer(_strip_accents(piece)):
            if len(run := match["unspaced"] or "") > 1:
                all_terms.extend(run)
    every = tuple(all_terms)
    # Many are cached, and for most the two are the same.
    return Terms(every, every if all_terms == distinctive else tuple(distinctive))


_cached_terms = lru_cache(maxsize=30_000)(_terms)


def _word(accented: str) -> Word:
    written = _strip_accents(accented)
    if written.startswith("#"):
        return _word(written[1:])._replace(hints=(_term(written),))
    if written.endswith(("+", "#")):
        return Word(written.lower())
    parts = _parts(written)
    hints = tuple(_shorter_forms(written, parts))
    return Word(_term(written), tuple(map(_term, parts)), hints, is_stop_word(accented))


_cached_word = lru_cache(maxsize=8_000)(_word)


def _parts(written: str) -> list[str]:
    parts = _PART.findall(written)
    numbers = sum(part.isdigit() for part in parts)
    is_hash = numbers > (1 if written.islower() or written.isupper() else 2)
    if len(parts) < 2 or is_hash or "".join(parts) != written:
        return []
    return parts[1:] if parts[0] in "vV" and "." in parts[1] else parts


def _shorter_forms(written: str, parts: list[str]) -> Iterator[str]:
    """What people also type for it: `oauth` for `OAuth2`, `2.9` for `2.9.10`, `80070005` for `0x80070005`."""
    for part in parts or [written]:
        numbers = part[:_MAX_TERM].split(".")
        yield from (".".join(numbers[:count]) for count in range(2, len(numbers)))
    if len(parts) > 2:
        yield from (_term(left + right) for left, right in pairwise(parts) if (left + right).isalpha())
    if match := _SHORTENED.fullmatch(written):
        yield _term(match[1] or match[2])


def _joined_term(left: str, right: str) -> str:
    # Without a mark between two numbers, `1-2` would be found as `12`.
    mark = "-" if left[-1].isdigit() and right[0].isdigit() else ""
    return _term(_strip_accents(left + mark + right))


@lru_cache(maxsize=30_000)
def _stemmed(word: str) -> str:
    return stem(word) if word.isascii() and word.isalpha() else word


def _term(written: str) -> str:
    return _stemmed(_fold_case(written)[:_MAX_TERM])


def _fold_case(text: str) -> str:
    return text.lower() if text.isascii() else text.casefold().translate(_UNDECOMPOSED)


def _strip_accents(text: str) -> str:
    if text.isascii():
        return text
    decomposed = normalized("NFKD", composed(text))
    return normalized("NFC", _ACCENT.sub("", decomposed))


def _with_capitalized(stop_words: frozenset[str]) -> frozenset[str]:
    return stop_words.union(map(str.capitalize, stop_words))


_ENGLISH_SIGNS = _with_capitalized(
    _ENGLISH_STOP_WORDS.difference(*(language.look_alikes for language in _LANGUAGES))
)
_SIGNS = {language: _with_capitalized(language.stop_words) for language in _LANGUAGES}
_ALL_SIGNS = frozenset[str]().union(*_SIGNS.values())


class LanguageGuess(NamedTuple):
    """What a text's function words say of its language."""

    languages: tuple[Language, ...]
    """The text's languages other than English. Several, if it mixes languages or they share function words."""
    is_ambiguous: bool
    """Whether it is too short to rule out any language."""


_ENGLISH = LanguageGuess((), is_ambiguous=False)


def detect_language(pieces: Sequence[str]) -> LanguageGuess:
    """Guesses the language of a text that was split at its spaces."""
    signs = _ALL_SIGNS.intersection(pieces)
    english = len(_ENGLISH_SIGNS.intersection(pieces))
    is_ambiguous = not english and len(signs) < 2 and len(pieces) <= _MAX_GUESSED_WORDS
    if not signs:
        return LanguageGuess((), is_ambiguous)
    counts = {language: len(signs & language_signs) for language, language_signs in _SIGNS.items()}
    highest = max(english, *counts.values())
    enough = min(highest // 2 + 1, _MIN_SIGNS_IN_MIXED_TEXT)
    return LanguageGuess(tuple(language for language in counts if counts[language] >= enough), is_ambiguous)


def entry_stems(text: str, title: str) -> list[str]:
    """The non-English stems of a text's words, with repeats. Those of its title are counted twice."""
    pieces = text.split()
    guess = detect_language(pieces)
    pieces += title.split()
    if guess == _ENGLISH:
        pieces = [] if text.isascii() else [piece for piece in pieces if not piece.isascii()]
    return [term for piece in pieces for term in piece_stems(piece, guess)]


def piece_stems(piece: str, guess: LanguageGuess) -> tuple[str, ...]:
    """The terms that one piece contributes to `entry_stems`."""
    if guess == _ENGLISH and piece.isascii():
        return ()
    return (_cached_stems if len(piece) <= _MAX_TERM else _piece_stems)(piece, guess)


def query_words(text: str) -> list[Word]:
    """The distinct words of a query, each with its stems, and with the stop words of its language marked."""
    pieces = text.split()
    languages = detect_language(pieces).languages
    is_english = not languages and not _ENGLISH_SIGNS.isdisjoint(pieces)
    stems: dict[str, set[str]] = {}
    for written in set(_plain_words(text)):
        if not (is_english and written.isascii()):
            word_stems = _known_stems(written, _LANGUAGES) | _guessed_stems(written)
            for word in words(written) if word_stems else ():
                stems.setdefault(word.term, set()).update(word_stems)
    look_alikes = _look_alikes(text, languages)
    grammar = _grammar_terms(text)
    return [
        word._replace(
            stems=tuple(sorted(stems.get(word.term, ()))),
            is_stop_word=word.is_stop_word or word.term in look_alikes,
            is_grammar=word.term in grammar,
        )
        for word in dict.fromkeys(words(text))
    ]


def is_guess(stem_term: str) -> bool:
    """Whether a stem only finds entries whose language is not known."""
    return stem_term.startswith(_GUESSED_PREFIX)


def _grammar_terms(query: str) -> set[str]:
    """The terms that overlap grammar wherever they occur in the query."""
    if query.isascii():
        return set()
    # Imported late, since its patterns are slow to compile.
    from gitjournal.search.cjk_grammar import without_grammar

    content = without_grammar(composed(query))
    return {word.term for word in words(query)} - {word.term for word in words(content)}


def look_alikes_of(text: str) -> set[str]:
    """The terms that are function words in the text's language, though they are also English or code."""
    languages = detect_language(text.split()).languages
    return {word.term for language in languages for word in words(" ".join(language.look_alikes))}


def _look_alikes(query: str, languages: Sequence[Language]) -> set[str]:
    """The terms of those words of the query that are stop words only because it is in one of these languages."""
    written = {word.lower() for word in _BETWEEN_WORDS.split(composed(query)) if not word[1:].isupper()}
    stop_words: set[str] = set()
    for language in languages:
        in_language = written & (language.stop_words | language.look_alikes)
        # One alone proves nothing: `der certificate` is English.
        if len(in_language) > 1 or not query.isascii():
            stop_words |= in_language
    return {word.term for word in words(" ".join(stop_words - STOP_WORDS))}


def _piece_stems(piece: str, guess: LanguageGuess) -> tuple[str, ...]:
    stems: list[str] = []
    for word in _plain_words(piece):
        # A word with a non-English letter is not English, whatever the language of the surrounding text.
        stems += _known_stems(word, guess.languages) or (
            () if word.isascii() else _known_stems(word, _LANGUAGES)
        )
        if guess.is_ambiguous and word.isascii():
            stems += _guessed_stems(word)
    return tuple(stems)


_cached_stems = lru_cache(maxsize=30_000)(_piece_stems)


def _plain_words(text: str) -> Iterator[str]:
    """In lower case, the words that are neither stop words nor names from code."""
    for word in _PLAIN_WORD.findall(composed(text)):
        if (word[1:].islower() or word.isupper()) and not is_stop_word(word):
            yield word.lower()


def _known_stems(word: str, languages: tuple[Language, ...]) -> set[str]:
    return {_KNOWN_PREFIX + word_stem for word_stem in _stems(word, languages) if len(word_stem) >= _MIN_STEM}


def _guessed_stems(word: str) -> set[str]:
    """The stems that are safe to take even if the word is English after all."""
    safe = set()
    for word_stem in _stems(word, _LANGUAGES):
        may_be_english = word_stem != word and _ENGLISH_ENDING.fullmatch(word, len(word_stem))
        if len(word_stem) >= (_MIN_GUESS_BEFORE_AN_ENGLISH_ENDING if may_be_english else _MIN_GUESS):
            safe.add(_GUESSED_PREFIX + word_stem)
    return safe


@lru_cache(maxsize=4_000)
def _stems(word: str, languages: tuple[Language, ...]) -> frozenset[str]:
    stems = {stem(word, language.name) for language in languages if language.letters.issuperset(word)}
    return frozenset(map(fold, stems))
