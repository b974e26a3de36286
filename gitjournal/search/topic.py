"""Weights a prompt's words by how much they say about its topic.

A small journal cannot show which words are common, and in a large one "thanks" is rare but still uninformative. So
fixed lists of common words stand in for general usage. The lists are model-written.
"""

import re
from collections.abc import Sequence
from functools import cache

from gitjournal.search.words import Word, query_words, words

_CONVERSATION = """
able above actually add after afternoon again against ago agree ah ahead all almost alone along already alright also
although always amazing another answer anymore anyone anything anyway anywhere apply approach approve around ask away
awesome back bad basically because before begin below best better between big bit both brilliant bye call came cannot
carry case certainly change check cheers clear code come commit continue cool correct couldn course current currently
day definitely didn different doesn don done down during each earlier easy either else end enough error especially
even evening ever every everyone everything exactly example excellent except explain fail fair far feel few file fine
finish first fix follow forget found get give go goes going gone good got gotcha great guess happen haven hello help
here hey hi hm hmm hold hope however huh idea instead isn issue just keep kind know last later least leave left less
let like likely line little lol long look lot lovely made make many matter maybe mean mind minute moment more morning
most move much need neither never nevermind new next nice no nobody none nope nor nothing now off often oh ok okay old
once one only oops option other otherwise out over own part perfect perhaps place plan please pls point possible
pretty probably problem proceed put question quick quite rather ready real really reason redo remember rest right run
said same say second see seem sense set shouldn show simple since small someone something sometimes soon sorry sort
sound start step still stop stuff suggest sure take talk tell test thank thanks thing think third though thought three
through thx time today together tomorrow too took try two under understand undo unless until up update use used using
usually very via wait want wasn way well went whatever whether while whole within without won wonder work worry
wouldn wow write wrong yeah yep yes yesterday yet
"""

# Politeness, small talk and the commonest verbs. Words that are also English or code are left out.
_CONVERSATION_IN_OTHER_LANGUAGES = """
alles bitte dank danke dankeschön dann denn doch du einfach einmal entschuldigung erklär erkläre etwas fortfahren fahre
genau gerne gewählt entschieden gibt geht guten hallo heute immer jetzt kannst könnten könntest klar machen mach mache
mehr morgen nein nichts nochmal prüfe schau sehr sollte sollten vielen vielleicht weiter weitermachen wieder wollen
alors aujourd aussi beaucoup bien bonjour bonsoir ça cela ceci choisi continuer continuez désolé encore
explique fais faites fait faut hui merci oui parfait peux pouvez pourrais pourriez plaît salut
svp toujours tous très vas veuillez veux voilà
adelante ahora así bueno buenos buenas continúa continuar días elegimos entonces explica gracias hacer haz
favor hecho hola muchas mucho muy necesito nada perfecto podrías puedes quiero revisa sí siempre sigue también
adesso allora ancora avanti bene buongiorno capito ciao fatto favore grazie mille molto perfetto piacere potresti prego
procedi puoi scelto scusa sempre spiega tutto va vai
agora ainda certo então escolhemos faça fazer muito obrigada obrigado olá perfeito poderia preciso quero também tudo
alsjeblieft alstublieft altijd bedankt dankjewel doe doen doorgaan gekozen goed goedemorgen graag hartelijk hoi klopt
kun kunt nee verder
alltid bara fortsätt gärna gör göra hej igen ja mycket nej nu okej snälla så tack tackar valde varsågod vänligen
bardzo cześć dalej dobrze dobry dzień dzięki dziękuję jeszcze kontynuuj możesz proszę przepraszam sprawdź świetnie tak
teraz wybraliśmy zawsze zrób
большое всегда всё выбрали да давай дальше добрый день ещё здравствуйте извини ладно можешь можете надо нет нужно
объясни отлично очень пожалуйста понятно посмотри привет проверь продолжай продолжайте продолжи сделай сейчас спасибо
теперь хорошо
nie niemals jamais nunca nooit aldrig nigdy никогда
"""

# File, change, delete, add, create and update.
_EVERYDAY_IN_OTHER_LANGUAGES = """
datei ändern löschen hinzufügen erstellen aktualisieren fichier supprimer ajouter créer archivo cambiar borrar
añadir crear actualizar arquivo файл изменить удалить добавить создать обновить 更新 削除 删除 追加 添加 作成 创建
"""

EVERYDAY = """
accept access account across action active actual address adjust advice affect allow amount app appear application
area argument array assume attempt automatic available avoid aware bar base basic become behavior behaviour behind
believe block body book bottom box branch break bring broke broken bug build busy button buy calculate care careful
catch cause chance character child choice choose city class clean cleanup click close column combine command comment
common company compare complete complex component compute concern condition config configure confirm consider consistent
constant contain content context control convert copy cost count country couple cover create custom cut data date
deal debug decide decision default define delete depend describe description design detail develop developer diff
difference difficult direct directory discuss display doc document documentation double draft draw drop due early edit
effect element empty enable ensure enter entire entry equal exist existing expect extra extract face fact fall false
family fast feature field figure fill final find fit five folder force form format forward four free fresh friend front
full function further future general generate generic global grab great group grow half hand handle happy hard head
hear helper high history hit home hour house huge ignore implement implementation important improve include increase
info information initial input insert inside install instance interest introduce investigate involve item job join
jump key language large late latest lead learn length letter level life light list live load local logic loop lose
lost low main maintain major manage manual mark match meet meeting member mention merge message method middle might
minor miss missing mistake mode modify module month multiple name near necessary night normal note notice number
object obvious open operation order original output outside page paragraph parameter pass past paste path pattern
people per perform person pick piece play plus position practice prefer prepare present prevent previous print process
produce program project proper provide public pull push quickly range reach read readme recent recommend reduce
refactor refer reference regular relate relevant remain remove rename repeat replace repo report repository request
require resolve respond response result return reverse revert review rewrite room round row rule safe sample save
script search section select send sent sentence separate service setting setup several share short side similar
simplify single size skip slow solution solve source space special specific spend split stand standard state statement
status stay store story straight string structure style subject success summarize summary support suppose switch
system table task team term text title tool top topic total touch track translate trouble true turn type typo unit
usage useful user valid value variable various verify version view visible walk warning watch week weekend window
word world worth written year
"""

_COMMON_IN_SOFTWARE = """
abort absolute abstract accord admin alias align allocate alternative analysis annotation api append arg args assert
assertion assign associate async attach attribute backend background backward bash batch bin binary bind blank bool
boolean bound browser buffer builtin bump byte cache callback caller cancel capture cast char checkout ci cli client
clone codebase collect collection compatibility compatible compile compiler conda conf conflict connect connection
console const construct constructor contribute core corresponding crash critical cursor debugger declare def defined
dependency deprecate detect determine dev dict dictionary dir disable distribution download driver dummy dump
duplicate dynamic echo editor eg elif emit encounter endpoint env environment equivalent err etc eval evaluate event
exception exclude exe execute execution exit explicit export expose expression extend extension external failure
fallback fatal fetch filename filter flag float fn foo baz framework func functionality git github handler hash header
hidden hook host html http https id identical ie illegal image immediately implicit import inconsistent incorrect
incorrectly indent index indicate inherit init initialize inline installation int integer integration intend
interface internal invalid invoke io iterate java javascript jar js json kwargs label lambda launch layer legacy len
lib library limit link linux location lock log logger mac machine macos map master max maximum memory menu meta
metadata migrate min minimal minimum mock model native nest network node npm null numeric observe obj occur operate
operator optional org os overflow override overwrite package param parent parse parser partial patch path performance
permission pip pipeline platform plugin pointer policy pr prefix primary private procedure profile prompt property
propose py python query raise random raw reader rebuild receive record register regression release reload remote
render represent reproduce reproducible reset resource restart restore retrieve root runtime schema scope screen
screenshot self sequence server session shell signature site snippet software src stable stack static stderr stdout
storage str stream strict sub subclass submit subsequent succeed successful sudo suite supply syntax sys tab tag
target temp template temporary terminal thread throw ticket timeout tmp token trace traceback transform tree trigger
tuple ubuntu ui unable undefined unexpected unique unknown unnecessary unsupported unused upgrade upload upstream url
util utility val validate validation var vendor virtual void web website workaround workflow wrap wrapper writer
xml zero
changelog docstring lint linter rebase squash
"""

CONVERSATION_WEIGHT = 0.15
_SOFTWARE_WEIGHT = 0.65
_EVERYDAY_WEIGHT = 0.6
_SHORT_WEIGHT = 0.5
_USUAL_PARTS_OF_PATHS = re.compile(
    r"\b(?:src|lib|app|pkg|internal|cmd|main|tests?|usr|home)[/\\]"
    r"|(?<=\w)\.(?:py|[jt]sx?|go|rs|rb|java|kt|swift|php|cs|[ch](?:pp)?|sh|md|txt|ya?ml|json|toml|html|css)\b"
)
_KANJI_WITH_ENDING = re.compile(".[\u3041-\u309f]")
_CHOOSE = (
    r"(?:(?:choose|chose|chosen|choosing|pick|select|adopt|prefer(?:r)?|us(?:e|ed|ing))(?:ed|ing)?(?: to use)?"
    r"|decid(?:e|ed|ing)(?: on| for| to (?:use|go with))?|(?:go|going|went) (?:with|for)|opt(?:ed)? (?:for|to use)"
    r"|settled? on|end(?:ed)? up (?:with|on|using|choosing))"
)
_WHY_CHOOSE = re.compile(
    r"\b(?:why|how come|what made|what(?:'s| is| was) the (?:reason|rationale))"
    r"(?:(?: (?:did|do|does|have|has|had|are|is))? (?:we|us|you|they|i|(?:the|our) team)"
    rf"(?: originally| ever| actually| still)? {_CHOOSE}|(?: for| behind)? (?:choose|choosing|pick|use|using)) "
    r"|\bwhy (?:was|were|is|are) (.{1,80}?) (?:chosen|picked|selected|adopted|preferred)\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"\s*(what|which|why|how|where|who|when)\b", re.IGNORECASE)


def topic_weight(word: Word) -> float:
    """From 0 for a stop word to 1 for a word that people use only when they mean its subject."""
    if word.is_stop_word or word.is_grammar:
        return 0.0
    if any(hint.startswith("#") for hint in word.hints):
        return 1.0
    is_short = len(word.term) < (4 if word.term.isdigit() else 2) and word.term.isascii()
    is_weak = is_short or _KANJI_WITH_ENDING.fullmatch(word.term)
    return _common_weights().get(word.term, _SHORT_WEIGHT if is_weak else 1.0)


def is_topic_word(word: Word) -> bool:
    return topic_weight(word) > CONVERSATION_WEIGHT


def general_weight(word: Word) -> float:
    """Like `topic_weight`, but lower for versions, and for words that any software project uses."""
    is_common = word.term in _software_terms() or (word.term[0].isdigit() and "." in word.term)
    return min(topic_weight(word), _SOFTWARE_WEIGHT if is_common else 1.0)


def without_usual_path_parts(text: str) -> str:
    """`money` for `src/money.py`: a small journal cannot show that `src` and `py` are common."""
    return _USUAL_PARTS_OF_PATHS.sub(" ", text)


def without_verb_of_choosing(text: str) -> str:
    """`why Postgres` for `why did we choose Postgres`, since a decision need not use the question's verb."""
    return _WHY_CHOOSE.sub(r"why \1", text)


def can_identify_topic(matched: Sequence[Word], asked: Sequence[Word]) -> bool:
    """Whether the matched words name a topic. One everyday word or number does not, unless it is the whole query."""
    weights = [topic_weight(word) for word in matched if is_topic_word(word)]
    return sum(weights) > _EVERYDAY_WEIGHT or 0 < len(weights) == len(asked)


def topic_text(text: str) -> str:
    """The text without conversational words, which would pull its vector towards any chatty note."""
    topic_terms = {word.term for word in query_words(text) if is_topic_word(word)}
    return " ".join(piece for piece in text.split() if any(word.term in topic_terms for word in words(piece)))


def is_plain_question(text: str) -> bool:
    """Whether it is a question whose topic words are all distinctive, such as "which database do we use"."""
    weights = {topic_weight(word) for word in words(text)} - {0.0, CONVERSATION_WEIGHT}
    return weights == {1.0} and _QUESTION.match(text) is not None


@cache
def _common_weights() -> dict[str, float]:
    grades = (
        (EVERYDAY + _EVERYDAY_IN_OTHER_LANGUAGES, _EVERYDAY_WEIGHT),
        (_CONVERSATION + _CONVERSATION_IN_OTHER_LANGUAGES, CONVERSATION_WEIGHT),
    )
    return {word.term: weight for listed, weight in grades for word in words(listed)}


@cache
def _software_terms() -> frozenset[str]:
    return frozenset(word.term for word in words(_COMMON_IN_SOFTWARE))
