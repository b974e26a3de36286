"""Rating an entry as helpful or wrong."""

from dataclasses import replace
from typing import Annotated, cast

from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, operation
from gitjournal.calls.entry_status import StatusKeys, rating_keys
from gitjournal.catalog.ratings import rater_name
from gitjournal.errors import InvalidInput
from gitjournal.git import history
from gitjournal.journal.blocks import who_may_change
from gitjournal.messages import Message
from gitjournal.records import rating as ratings
from gitjournal.records.paths import new_rating_path
from gitjournal.records.permissions import Actor
from gitjournal.records.rating import MAX_NOTE_CHARACTERS, RATINGS, WITHDRAWN, WRONG, Rating


class Rated(Answer, StatusKeys):
    entry_id: int
    rating: str
    changed: bool
    stopped: bool
    """Whether anyone's `wrong` rating now keeps it out of automatic delivery."""


@operation("team_rate_entry", "team", Effect.ADDS)
def rate_entry(
    call: Call,
    entry_id: Annotated[int, Arg("Its id.")],
    rating: Annotated[str, Arg("none withdraws yours.", RATINGS)],
    note: Annotated[str | None, Arg("Why.", maximum=MAX_NOTE_CHARACTERS)] = None,
) -> Rated:
    """Rate an entry. `wrong` stops its automatic delivery for the team."""
    clone = call.clone
    with call.writing() as writer:
        entry = call.live_entry(entry_id)
        clone.write_check.check_may_write()
        if entry.record.flag_type and not entry.record.resolutions:
            advice = Message("Resolve it, or reply to it.")
            raise InvalidInput(Message("{id} is an open flag, which cannot be rated.", id=entry_id), advice)
        actor = clone.write_check.actor
        member_name = actor.member.name if isinstance(actor, Actor) else None
        author = clone.identity.author(clone.author_name(member_name))
        (mapped_name,) = history.mapped_names(clone.repository, [(author.name, author.email)]).values()
        person = rater_name(call.manifest.members, author.name, mapped_name, author.email)
        previous = call.entries.latest_rating(entry_id, person)
        # The committed version, since that is the one which teammates have.
        version = ratings.rated_version(writer.committed(entry))
        if note is None and previous and (previous.rating, previous.version) == (rating, version):
            note = previous.note
        new = Rating(author.name, ratings.timestamp_after(previous), rating, version, (note or "").strip())
        if previous is None or previous.rating == WITHDRAWN:
            changed = rating != WITHDRAWN
        else:
            changed = previous != replace(new, author=previous.author, timestamp=previous.timestamp)
        if changed:
            subject = (
                f"Withdraw a rating of {entry_id}" if rating == WITHDRAWN else f"Rate {entry_id}: {rating}"
            )
            writer.commit({new_rating_path(entry_id): new.to_yaml()}, subject, author.name)
    entry = call.entries.get(entry_id) or entry
    if rating == WRONG and entry.record.blocks:
        call.notices.append(f"It is a block, and stays in force. {who_may_change(call.manifest, entry)}")
    answer: Rated = {"entry_id": entry_id, "rating": rating, "changed": changed, "stopped": entry.is_stopped}
    return cast(Rated, {**answer, **rating_keys(entry)})
