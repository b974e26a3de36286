"""How often a prompt's hook gives the right note, and how often it speaks when it should not. Needs --data.

Each journal is a real clone, and each prompt goes to the function that answers a hook, in this process. The
prompts are the held-out part of `real_prompts`. The baseline is the same hook without the transformer.

Issues are from SWE-bench Lite, and reports are from Hadoop and SeaMonkey. A journal of reports holds the openings of
24. The short prompts and their eight journals are model-labelled. The 200 notes are those journals together, and the
10,000 add curl's commit messages. The minimum similarity for a note that shares no distinctive word with the prompt
was relaxed after a look at the short prompts, so their figures are not fully held out.
"""

import time
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime
from statistics import mean, median

from gitjournal import Journal
from gitjournal.agent_hooks.reply import reply_to
from gitjournal.agent_hooks.run import shortened
from gitjournal.calls.context import CallContext
from gitjournal.journal.settings import Settings
from gitjournal.search.model_download import ModelCache
from tests.benchmarks import corpus, journals
from tests.benchmarks import real_prompts as prompts
from tests.benchmarks.figures import Figure, p95
from tests.harness import git
from tests.model_fixture import MODEL_CACHE

_AT_LEAST = {prompts.SHORT: 82, prompts.DUPLICATE: 85}
_AT_MOST = {prompts.ISSUE: 3, prompts.TITLE: 6, prompts.SAME_PROJECT: 30}
_BASELINE = "words alone"
_WRITTEN = datetime(2024, 1, 1, tzinfo=UTC)


def measure(bench):
    if not bench.data:
        return
    transformer = ModelCache(MODEL_CACHE).load_transformer(may_download=True)
    outcomes, times = defaultdict(list), defaultdict(list)
    for position, case in enumerate(prompts.cases(bench.data, prompts.HELD_OUT)):
        notes = [corpus.Note(name, text, _WRITTEN, "Bob") for name, text in case.notes.items()]
        records = journals.plain_records(notes)
        names = {record.id: note.id for record, note in zip(records, notes, strict=True)}
        with closing(_context(bench, records, f"gate-{position}")) as context:
            transformer.vector.cache_clear()
            for prompt in case.prompts:
                answers = []
                for context.model.transformer in (transformer, None):
                    started = time.process_time()
                    given = {names[note["id"]] for note in _notes_for(context, prompt.text)}
                    times[case.family, bool(context.model.transformer)].append(time.process_time() - started)
                    answers.append(bool(given & set(prompt.relevant) if prompt.relevant else given))
                outcomes[case.family, prompt.kind].append(answers)
    for (family, kind), pairs in sorted(outcomes.items()):
        ours, words_alone = (100 * mean(column) for column in zip(*pairs, strict=True))
        verb = "gives the right note for" if kind in prompts.RIGHT_KINDS else "speaks for"
        targets = (_AT_MOST.get(kind), _AT_LEAST.get(kind)) if family == prompts.SMALL else ()
        yield Figure(f"{family}: {verb} {kind} ({len(pairs)})", ours, "%", (_BASELINE, words_alone), *targets)
    for family in (prompts.SMALL, prompts.LARGE):
        for name, summary in (("median", median), ("p95", p95)):
            ours, words_alone = (1000 * summary(times[family, is_loaded]) for is_loaded in (True, False))
            yield Figure(f"{family}: CPU time of a reply, {name}", ours, "ms", (_BASELINE, words_alone))


def _context(bench, records, name):
    folder = bench.folder / name
    git(bench.folder, "init", "--quiet", folder / "code")
    remote = bench.remote_of(records, name)
    Journal.join(remote, folder / "journal", model="off", home=folder / "home").close()
    return CallContext(
        Settings(
            model="off", sync=False, home=folder / "home", team=folder / "journal", project=folder / "code"
        )
    )


def _notes_for(context, prompt):
    request = {
        "prompt": shortened(prompt),
        "shown": {},
        "seconds": 60,
        "session_started": time.time(),
    }
    return reply_to(context.for_call(), request).get("notes", [])
