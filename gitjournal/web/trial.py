"""Tries a command, an error or an edit against the triggers in the editor, before they are saved."""

from gitjournal.errors import InvalidInput
from gitjournal.messages import Message
from gitjournal.recall.files import parse_places
from gitjournal.triggers.errors import error_text, quoted_errors
from gitjournal.triggers.matcher import Action, Triggers, compile_triggers, find_matches
from gitjournal.web.draft import TRIGGERS, Draft
from gitjournal.web.visit import Visit


def try_triggers(visit: Visit, draft: Draft) -> dict[str, str | InvalidInput]:
    """Return the trigger that each filled part of the form's trial box matches (empty for none), or its error."""
    command, output, path, added = (
        visit.form.get(f"try_{name}", "").strip() for name in ("command", "error", "path", "added")
    )
    texts = [*map(draft.items_in, TRIGGERS), quoted_errors(draft["content"])]
    compiled = compile_triggers([Triggers(0, *texts)])

    def first_match(action: Action) -> str:
        return next((match.trigger for match in find_matches(compiled, action)), "")

    outcomes: dict[str, str | InvalidInput] = {}
    if command:
        outcomes["command"] = first_match(Action(command=command))
    if output:
        outcomes["error"] = first_match(Action(output=error_text("", output, True)))
    if path or added:
        try:
            if not path and draft.items_in("when_editing"):
                raise InvalidInput(Message("These triggers apply only to some files. Give a path too."), "")
            paths = [place.path or "" for place in parse_places(visit.call, path.splitlines())] or [""]
            outcomes["edit"] = first_match(Action(edits=[(path, added) for path in paths]))
        except InvalidInput as error:
            outcomes["edit"] = error
    return outcomes
