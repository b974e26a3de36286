"""The pages that create and edit an entry, flag, to-do, hand-off or reply.

An edit is merged with what a teammate changed in the meantime. If the two conflict, both are shown.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from gitjournal.catalog.entries import Entry
from gitjournal.errors import InvalidInput, JournalError, NotFound, disk_errors
from gitjournal.messages import Message
from gitjournal.operations.duplicates import find_similar
from gitjournal.operations.entries import create_entry, update_entry
from gitjournal.operations.flags import pass_flag
from gitjournal.operations.todos_and_handoffs import format_steps, hand_off
from gitjournal.records import vocabulary
from gitjournal.records.record import INPUTS, Record, parse_record
from gitjournal.web.actions import short_title
from gitjournal.web.draft import (
    DAYS,
    EDITED_FIELDS,
    LISTS,
    NEW_FIELDS,
    TRIGGERS,
    Draft,
    draft_choices,
    draft_problems,
    draft_warnings,
    format_citation,
    merge_drafts,
    split_tags,
)
from gitjournal.web.rendering import render
from gitjournal.web.trial import try_triggers
from gitjournal.web.visit import Visit

_REFUSED = 422
_MAX_SIMILAR = 3


def new_page(visit: Visit) -> Response:
    draft = Draft.from_form({"kind": visit.query.get("kind", "")}, NEW_FIELDS)
    return _render_new(visit, draft, _find_parent(visit, visit.query))


def save_new(visit: Visit) -> Response:
    """Save the draft, or show the form again with a preview, errors or similar entries."""
    form, draft = visit.form, Draft.from_form(visit.form, NEW_FIELDS)
    try:
        parent = _find_parent(visit, form)
    except NotFound:
        return _render_orphan(visit, draft)
    if "try" in form:
        return _render_new(visit, draft, parent, **_trial(visit, draft))
    names = NEW_FIELDS[draft["kind"]]
    if problems := draft_problems(visit, draft, names):
        return _render_new(visit, draft, parent, _REFUSED, problems=problems)
    warnings = draft_warnings(visit, draft, names)
    is_checked = draft["kind"] in ("entry", "todo") and not ("anyway" in form or "supersedes" in form)
    similar = _find_similar(visit, draft) if is_checked else []
    if similar or "preview" in form:
        return _render_new(visit, draft, parent, preview=draft, similar=similar, warnings=warnings)
    try:
        with disk_errors():
            entry_id, is_new = _create(visit, draft, parent.id if parent else None)
    except JournalError as error:
        return _render_new(visit, draft, parent, _REFUSED, refusal=error)
    if is_new:
        sentence = visit.say("Saved “{title}”.", title=short_title(visit.call.live_entry(entry_id)))
    else:
        sentence = visit.say("The same flag is open already, so no new one was raised.")
    shown_id = parent.id if parent and draft["kind"] in ("reply", "todo") else entry_id
    return _saved(visit, sentence, warnings, shown_id)


def _trial(visit: Visit, draft: Draft, stored_text: str = "") -> dict[str, Any]:
    """Return the outcomes of the trial box, with what is wrong with the triggers. The rest may be unfinished."""
    return {
        "outcomes": try_triggers(visit, draft),
        "problems": draft_problems(visit, draft, TRIGGERS, stored_text),
        "warnings": draft_warnings(visit, draft, (*TRIGGERS, "expires")),
    }


def _render_orphan(visit: Visit, draft: Draft) -> Response:
    """Offer to save the text as a new entry, because the entry that it was written for was deleted."""
    return _render_new(visit, draft, None, _REFUSED, is_orphan=True)


def _saved(visit: Visit, sentence: str, warnings: list[str], shown_id: int) -> Response:
    address = visit.url(f"/entries/{shown_id}")
    return visit.redirect(" ".join([sentence, *warnings]), to=address, tone="warn" if warnings else "good")


def _render_editor(visit: Visit, page: str, draft: Draft, status: int, **context: Any) -> Response:
    members = [member.name for member in visit.call.manifest.members]
    people = sorted({*members, *visit.call.entries.counts_by("author")}, key=str.casefold)
    context |= {"inputs": INPUTS, "lists": LISTS, "days": DAYS, "triggers": TRIGGERS}
    context |= {"choices": draft_choices(visit), "people": people, "format_steps": format_steps}
    return render(visit, page, status, draft=draft, **context)


def _render_new(
    visit: Visit, draft: Draft, parent: Entry | None, status: int = 200, **context: Any
) -> Response:
    if parent:
        kinds = [draft["kind"]]
    else:
        kinds = ["entry", "todo"] if visit.call.personal else ["entry", "flag", "todo", "handoff"]
    fields = {kind: NEW_FIELDS[kind] for kind in kinds}
    draft = Draft.from_form(draft, kinds)
    return _render_editor(visit, "new", draft, status, parent=parent, kinds=fields, **context)


def _find_parent(visit: Visit, fields: Mapping[str, str]) -> Entry | None:
    """Return the entry that is replied to or flagged, or the plan that gets a new step."""
    return visit.call.live_entry(visit.resolve_id(fields["parent"])) if fields.get("parent") else None


def _find_similar(visit: Visit, draft: Draft) -> list[Entry]:
    similar: list[Entry] = []
    # A broken search index must not block writing.
    with suppress(JournalError, OSError):
        similar = find_similar(visit.call, draft["content"])
    # A finished to-do may need doing again, so it is not a duplicate.
    current = [entry for entry in similar if entry.record.todo_status in (None, *vocabulary.UNFINISHED)]
    return current[:_MAX_SIMILAR]


def _create(visit: Visit, draft: Draft, parent_id: int | None) -> tuple[int, bool]:
    """Write the draft. Return the entry's id, and whether it is new."""
    tags, cites = draft.items_in("tags"), draft.items_in("cites")
    if "supersedes" in visit.form and draft["kind"] in ("flag", "handoff"):
        raise InvalidInput(
            Message("A flag or hand-off cannot replace an entry."), Message("Choose Entry, or press Save.")
        )
    if draft["kind"] == "flag":
        flagged = visit.run(
            pass_flag,
            flag_type=draft["flag_type"],
            message=draft["content"],
            target_user=draft["to"],
            tags=tags,
            cites=cites,
            entry_id=parent_id,
        )
        return flagged["entry"]["id"], "already_open" not in flagged
    if draft["kind"] == "handoff":
        handed = visit.run(
            hand_off, summary=draft["content"], to=draft["to"], next_steps=draft["steps"], cites=cites
        )
        return handed["entry"]["id"], True
    by_kind: dict[str, dict[str, Any]] = {
        "entry": {"entry_type": draft["entry_type"], **{name: draft.argument(name) for name in INPUTS}},
        "todo": {"entry_type": vocabulary.TODO, "assignee": draft["to"], "due": draft["due"]},
        "reply": {"entry_type": vocabulary.DISCUSSION},
    }
    created = visit.run(
        create_entry.for_people(),
        content=draft["content"],
        tags=tags,
        cites=cites,
        parent_id=parent_id,
        supersedes=visit.form.get("supersedes"),
        **by_kind[draft["kind"]],
    )
    return created["entry"]["id"], True


def edit_page(visit: Visit) -> Response:
    entry = visit.requested_entry()
    return _render_edit(visit, entry, Draft.from_record(entry.record), entry.blob)


def save_edit(visit: Visit) -> Response:
    """Merge and save an edit. The form keeps its original base version, so a reload never overwrites."""
    form, ours = visit.form, Draft.from_form(visit.form, EDITED_FIELDS)
    try:
        entry = visit.requested_entry()
    except NotFound:
        return _render_orphan(visit, ours)
    base, theirs = form.get("base", ""), Draft.from_record(entry.record)
    # An override applies only to the version that the user saw.
    seen_blob, *overridden = form.get("insist", "").split(" ")
    draft, collisions = merge_drafts(
        _draft_at_blob(visit, entry, base), ours, theirs, overridden if seen_blob == entry.blob else ()
    )
    changed_fields = [name for name in EDITED_FIELDS[ours["kind"]] if draft[name] != theirs[name]]
    visit.kept_citations.update({format_citation(citation): citation for citation in entry.record.citations})
    stored_text = "\n".join(theirs.values())
    if "try" in form:
        return _render_edit(visit, entry, ours, base, **_trial(visit, ours, stored_text))
    if problems := draft_problems(visit, draft, changed_fields, stored_text):
        return _render_edit(visit, entry, ours, base, _REFUSED, problems=problems)
    if collisions:
        return _render_edit(visit, entry, ours, base, _REFUSED, collisions=collisions, theirs=theirs)
    say, warnings = visit.say, draft_warnings(visit, draft, changed_fields)
    if "preview" in form:
        return _render_edit(visit, entry, ours, base, preview=draft, warnings=warnings)
    if not changed_fields:
        return _saved(visit, say("Nothing was changed."), [], entry.id)
    arguments = _update_arguments(entry.record, draft, changed_fields)
    try:
        with disk_errors():
            visit.run(update_entry.for_people(), entry_id=entry.id, revision=entry.revision, **arguments)
    except JournalError as error:
        return _render_edit(visit, entry, ours, base, _REFUSED, refusal=error)
    title = short_title(visit.call.live_entry(entry.id))
    if any(draft[name] != ours[name] for name in EDITED_FIELDS[ours["kind"]]):
        sentence = say("Saved “{title}”, merged with the changes made meanwhile.", title=title)
    else:
        sentence = say("Saved “{title}”.", title=title)
    return _saved(visit, sentence, warnings, entry.id)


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
    arguments: dict[str, Any] = {}
    for name in changed:
        if name == "tags":
            arguments[name] = _merge_tags(record, draft.items_in(name))
        elif name == "to":
            arguments["assignee" if draft["kind"] == "todo" else "target_user"] = (
                draft["to"].strip() or "none"
            )
        else:
            value = draft.argument(name)
            arguments[name] = "none" if value == "" else value
    return arguments


def _merge_tags(record: Record, typed: tuple[str, ...]) -> list[str]:
    """Return the typed tags, without splitting a stored tag that contains a comma."""
    stored_tags_kept = [tag for tag in record.tags if set(split_tags(tag)) <= set(typed)]
    return stored_tags_kept + [tag for tag in typed if tag not in split_tags(",".join(stored_tags_kept))]
