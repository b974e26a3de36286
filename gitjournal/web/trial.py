"""Tries a command, an error or an edit against the triggers in the editor, before they are saved."""

from typing import NamedTuple

from gitjournal.errors import InvalidInput
from gitjournal.messages import Message
from gitjournal.recall.files import parse_places
from gitjournal.records import vocabulary
from gitjournal.triggers.errors import error_text, quoted_errors
from gitjournal.triggers.matcher import Action, Triggers, compile_triggers, find_matches
from gitjournal.web.draft import TRIGGERS, Draft
from gitjournal.web.visit import Visit


class Outcome(NamedTuple):
    subject: str
    """What was tried: `command`, `error` or `edit`."""
    effect: str | None = None
    """`held`, `refused` or `shown`, or None if nothing matches."""
    trigger: str = ""
    problem: InvalidInput | None = None


def try_triggers(visit: Visit, draft: Draft) -> list[Outcome]:
    """Return what would happen for each filled part of the form's trial box."""
    command, output, path, added = (
        visit.form.get(f"try_{name}", "").strip() for name in ("command", "error", "path", "added")
    )
    texts = [*map(draft.items_in, TRIGGERS), quoted_errors(draft["content"])]
    compiled = compile_triggers([Triggers(0, *texts)])
    effect = "refused" if draft["enforce"] == vocabulary.BLOCK else "held"

    def outcome(subject: str, action: Action) -> Outcome:
        matches = find_matches(compiled, action)
        if not matches:
            return Outcome(subject)
        return Outcome(subject, "shown" if action.output else effect, matches[0].trigger)

    outcomes = []
    if command:
        outcomes.append(outcome("command", Action(command=command)))
    if output:
        outcomes.append(outcome("error", Action(output=error_text("", output, True))))
    if path or added:
        try:
            if not path and draft.items_in("when_editing"):
                raise InvalidInput(Message("These triggers apply only to some files. Give a path too."), "")
            paths = [place.path or "" for place in parse_places(visit.call, path.splitlines())] or [""]
            outcomes.append(outcome("edit", Action(edits=[(path, added) for path in paths])))
        except InvalidInput as error:
            outcomes.append(Outcome("edit", problem=error))
    return outcomes
