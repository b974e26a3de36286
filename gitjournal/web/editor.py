"""The pages that create and edit an entry, flag, to-do, hand-off or reply.

An edit is merged with what a teammate changed in the meantime. If the two conflict, both are shown.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.responses import Response

from gitjournal.catalog.entries import Entry
from gitjournal.errors import InvalidInput, JournalError, NotFound
from gitjournal.messages import Message
from gitjournal.operations.duplicates import find_similar
from gitjournal.operations.entries import create_entry, update_entry
from gitjournal.operations.flags import pass_flag
from gitjournal.operations.todos_and_handoffs import format_steps, hand_off
from gitjournal.records import vocabulary
from gitjournal.records.record import INPUTS, Record, parse_record
from gitjournal.web import draft as drafts
from gitjournal.web.draft import EDITED_FIELDS, NEW_FIELDS, TRIGGERS, Draft, draft_problems, draft_warnings
from gitjournal.web.markup import short_title
from gitjournal.web.rendering import render
from gitjournal.web.trial import try_triggers
from gitjournal.web.visit import Visit

_REFUSED = 422
_MAX_SIMILAR = 3


def new_page(visit: Visit) -> Response:
    parent = visit.find_entry(visit.query["parent"]) if visit.query.get("parent") else None
    return _render_new(visit, Draft({"kind": visit.query.get("kind", "")}), parent)


def save_new(visit: Visit) -> Response:
    """Save the draft, or show the form again with a preview, errors or similar entries.

    Its parent is the entry that is replied to or flagged, or the plan that gets a new step.
    """
    form, draft = visit.form, Draft(visit.form)
    try:
        parent = visit.find_entry(form["parent"]) if form.get("parent") else None
    except NotFound:
        return _render_new(visit, draft, None, _REFUSED, is_orphan=True)
    show_again, names = partial(_render_new, visit, draft, parent), NEW_FIELDS[draft["kind"]]
    if "try" in form:
        return show_again(**_trial(visit, draft))
    if problems := draft_problems(visit, draft, names):
        return show_again(_REFUSED, problems=problems)
    warnings = draft_warnings(visit, draft, names)
    is_checked = draft["kind"] in ("entry", "todo") and not ("anyway" in form or "supersedes" in form)
    similar = _find_similar(visit, draft) if is_checked else []
    if similar or "preview" in form:
        return show_again(preview=draft, similar=similar, warnings=warnings)
    try:
        answer = _create(visit, draft, parent.id if parent else None)
    except JournalError as error:
        return show_again(_REFUSED, refusal=error)
    entry = visit.call.live_entry(answer["entry"]["id"])
    if "already_open" in answer:
        sentence = visit.say("The same flag is open already, so no new one was raised.")
    else:
        sentence = visit.say("Saved “{title}”.", title=short_title(entry))
    return _saved(
        visit, sentence, warnings, parent if parent and draft["kind"] in ("reply", "todo") else entry
    )


def _trial(visit: Visit, draft: Draft, stored_text: str = "") -> dict[str, Any]:
    """Return the outcomes of the trial box, with what is wrong with the triggers. The rest may be unfinished."""
    return {
        "outcomes": try_triggers(visit, draft),
        "problems": draft_problems(visit, draft, TRIGGERS, stored_text),
        "warnings": draft_warnings(visit, draft, (*TRIGGERS, "expires")),
    }


def _saved(visit: Visit, sentence: str, warnings: list[str], shown: Entry) -> Response:
    address = visit.url(f"/entries/{shown.id}")
    return visit.redirect(" ".join([sentence, *warnings]), to=address, tone="warn" if warnings else "good")


def _render_editor(visit: Visit, page: str, draft: Draft, status: int, **context: Any) -> Response:
    members = [member.name for member in visit.call.manifest.members]
    people = sorted({*members, *visit.call.entries.counts_by("author")}, key=str.casefold)
    context |= {"inputs": INPUTS, "lists": drafts.LISTS, "days": drafts.DAYS, "triggers": TRIGGERS}
    context |= {"choices": drafts.draft_choices(visit), "people": people, "format_steps": format_steps}
    return render(visit, page, status, draft=draft, **context)


def _render_new(
    visit: Visit, draft: Draft, parent: Entry | None, status: int = 200, **context: Any
) -> Response:
    if parent:
        kinds = [draft["kind"]]
    else:
        kinds = ["entry", "todo"] if visit.call.personal else ["entry", "flag", "todo", "handoff"]
    fields = {kind: NEW_FIELDS[kind] for kind in kinds}
    return _render_editor(visit, "new", Draft(draft, kinds), status, parent=parent, kinds=fields, **context)


def _find_similar(visit: Visit, draft: Draft) -> list[Entry]:
    similar: list[Entry] = []
    # A broken search index must not block writing.
    with suppress(JournalError, OSError):
        similar = find_similar(visit.call, draft["content"])
    # A finished to-do may need doing again, so it is not a duplicate.
    current = [entry for entry in similar if entry.record.todo_status in (None, *vocabulary.UNFINISHED)]
    return current[:_MAX_SIMILAR]


def _create(visit: Visit, draft: Draft, parent_id: int | None) -> Mapping[str, Any]:
    kind, text, to, supersedes = draft["kind"], draft["content"], draft["to"], visit.form.get("supersedes")
    shared = {name: draft.items_in(name) for name in ("tags", "cites")}
    if supersedes and kind in ("flag", "handoff"):
        raise InvalidInput(
            Message("A flag or hand-off cannot replace an entry."), Message("Choose Entry, or press Save.")
        )
    if kind == "handoff":
        return visit.run(hand_off, summary=text, to=to, next_steps=draft["steps"], cites=shared["cites"])
    if kind == "flag":
        return visit.run(
            pass_flag,
            flag_type=draft["flag_type"],
            message=text,
            target_user=to,
            entry_id=parent_id,
            **shared,
        )
    by_kind: dict[str, dict[str, Any]] = {
        "entry": {name: draft.argument(name) for name in ("entry_type", *INPUTS)},
        "todo": {"entry_type": vocabulary.TODO, "assignee": to, "due": draft["due"]},
        "reply": {"entry_type": vocabulary.DISCUSSION},
    }
    arguments = {"content": text, "parent_id": parent_id, "supersedes": supersedes, **shared, **by_kind[kind]}
    return visit.run(create_entry.for_people(), **arguments)


def edit_page(visit: Visit) -> Response:
    entry = visit.find_entry()
    return _render_edit(visit, entry, Draft.from_record(entry.record), entry.blob)


def save_edit(visit: Visit) -> Response:
    """Merge and save an edit. The form keeps its original base version, so a reload never overwrites."""
    form, ours = visit.form, Draft(visit.form, EDITED_FIELDS)
    try:
        entry = visit.find_entry()
    except NotFound:
        return _render_new(visit, ours, None, _REFUSED, is_orphan=True)
    base, theirs, names = form.get("base", ""), Draft.from_record(entry.record), EDITED_FIELDS[ours["kind"]]
    show_again = partial(_render_edit, visit, entry, ours, base)
    # An override applies only to the version that the user saw.
    seen_blob, *overridden = form.get("insist", "").split(" ")
    draft, collisions = drafts.merge_drafts(
        _draft_at_blob(visit, entry, base), ours, theirs, overridden if seen_blob == entry.blob else ()
    )
    changed_fields = [name for name in names if draft[name] != theirs[name]]
    visit.kept_citations.update({drafts.format_citation(cited): cited for cited in entry.record.citations})
    stored_text = "\n".join(theirs.values())
    if "try" in form:
        return show_again(**_trial(visit, ours, stored_text))
    if problems := draft_problems(visit, draft, changed_fields, stored_text):
        return show_again(_REFUSED, problems=problems)
    if collisions:
        return show_again(_REFUSED, collisions=collisions, theirs=theirs)
    say, warnings = visit.say, draft_warnings(visit, draft, changed_fields)
    if "preview" in form:
        return show_again(preview=draft, warnings=warnings)
    if not changed_fields:
        return _saved(visit, say("Nothing was changed."), [], entry)
    arguments = _update_arguments(entry.record, draft, changed_fields)
    try:
        visit.run(update_entry.for_people(), entry_id=entry.id, revision=entry.revision, **arguments)
    except JournalError as error:
        return show_again(_REFUSED, refusal=error)
    title = short_title(visit.call.live_entry(entry.id))
    if any(draft[name] != ours[name] for name in names):
        sentence = say("Saved “{title}”, merged with the changes made meanwhile.", title=title)
    else:
        sentence = say("Saved “{title}”.", title=title)
    return _saved(visit, sentence, warnings, entry)


def _render_edit(
    visit: Visit, entry: Entry, draft: Draft, base: str, status: int = 200, **context: Any
) -> Response:
    kinds = {draft["kind"]: EDITED_FIELDS[draft["kind"]]}
    original = _draft_at_blob(visit, entry, base)
    is_unsaved = not original or any(draft[name] != original[name] for name in kinds[draft["kind"]])
    return _render_editor(
        visit, "edit", draft, status, entry=entry, base=base, kinds=kinds, is_unsaved=is_unsaved, **context
    )


def _draft_at_blob(visit: Visit, entry: Entry, blob: str) -> Draft | None:
    """Return the entry as stored in that blob, or None if the blob no longer exists, as after a purge."""
    if blob == entry.blob:
        return Draft.from_record(entry.record)
    objects = visit.call.clone.repository.objects
    if not (re.fullmatch("[0-9a-f]{40}", blob) and objects.has(blob)):
        return None
    return Draft.from_record(parse_record(objects.blob(blob), entry.path))


def _update_arguments(record: Record, draft: Draft, changed: list[str]) -> dict[str, Any]:
    """Return only the changed fields, so that values the form cannot express are preserved."""
    arguments: dict[str, Any] = {name: draft.argument(name) for name in changed}
    if "to" in changed:
        arguments["assignee" if draft["kind"] == "todo" else "target_user"] = arguments.pop("to").strip()
    if "tags" in changed:
        typed = draft.items_in("tags")
        # A stored tag that contains a comma is not split.
        kept = [tag for tag in record.tags if set(drafts.split_tags(tag)) <= set(typed)]
        arguments["tags"] = kept + [tag for tag in typed if tag not in drafts.split_tags(",".join(kept))]
    return {name: "none" if value == "" else value for name, value in arguments.items()}
