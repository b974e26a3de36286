"""Managing members, their keys and deny rules, and vouching for entries."""

import shlex
from dataclasses import replace
from typing import Annotated, TypedDict, cast

from gitjournal.calls.arguments import Arg, NameArg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, operation
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput, NotFound
from gitjournal.journal.clone import Clone
from gitjournal.records import manifest, vocabulary
from gitjournal.records.limits import clean_tags
from gitjournal.records.manifest import ANY, EDITOR, MANAGER, Member, Rule, key_fingerprint, public_key
from gitjournal.records.permissions import Actor
from gitjournal.records.text import excerpt

_Name = Annotated[str, NameArg("The member's name.")]


class MemberView(TypedDict, total=False):
    name: str
    role: str | None
    login: str
    emails: list[str]
    aliases: list[str]
    keys: dict[str, str]


class Members(Answer):
    members: list[MemberView]
    rules: list[dict[str, str]]
    require_signatures: bool
    open: bool
    you: str | None


class MemberAdded(Answer):
    member: MemberView
    added: bool


class MemberRemoved(Answer):
    name: str
    key: str | None


class Denied(Answer):
    rule: dict[str, str]
    removed: bool


class Vouched(Answer):
    vouched: int


@operation("list_members", None)
def list_members(call: Call) -> Members:
    """The members, their keys and the rules."""
    policy = call.clone.write_check.policy
    actor = call.clone.write_check.actor
    members = [
        member.to_fields()
        | {"role": member.role or (EDITOR if policy.has_policy else None)}
        | {"keys": {name: key_fingerprint(key) for name, key in member.keys.items()}}
        for member in policy.members
    ]
    return {
        "members": cast(list[MemberView], members),
        "rules": list(map(vars, policy.rules)),
        "require_signatures": policy.require_signatures,
        "open": not policy.has_policy,
        "you": str(actor) if isinstance(actor, Actor) else None,
    }


@operation("add_member", None, Effect.CHANGES)
def add_member(
    call: Call,
    name: _Name,
    role: Annotated[str | None, Arg("What they may do.", manifest.ROLES)] = None,
    login: Annotated[str | None, NameArg("As the git host knows them.")] = None,
    emails: Annotated[list[str] | None, Arg("Their git addresses.")] = None,
    aliases: Annotated[list[str] | None, Arg("Other names that flags may use.")] = None,
    keys: Annotated[list[str] | None, Arg("Each as NAME=PUBLIC KEY.")] = None,
) -> MemberAdded:
    """Adds a member, or adds to what is known of one."""
    clone = call.clone
    with call.writing() as writer:
        members = list(clone.write_check.policy.members)
        existing = next((member for member in members if member.is_named(name)), None)
        old = existing or Member(name)
        new = replace(
            old,
            role=role or old.role or EDITOR,
            login=(login or "").removeprefix("@") or old.login,
            emails=clean_tags([*old.emails, *(emails or ())]),
            aliases=clean_tags([*old.aliases, *(aliases or ())]),
            keys={**old.keys, **dict(map(_parse_key, keys or ()))},
        )
        if not clone.write_check.policy.has_policy:
            new = _make_first_manager(clone, new, role)
        if existing:
            members[members.index(existing)] = new
        else:
            members.append(new)
        subject = f"{'Change' if existing else 'Add'} the member {new.name}, {new.role}"
        writer.change_settings({"members": [member.to_fields() for member in members]}, subject)
    return {"member": cast(MemberView, new.to_fields()), "added": existing is None}


@operation("remove_member", None, Effect.CHANGES)
def remove_member(
    call: Call, name: _Name, key: Annotated[str | None, NameArg("Only this key of theirs.")] = None
) -> MemberRemoved:
    """Removes a member, or revokes one key."""
    with call.writing() as writer:
        policy = call.clone.write_check.policy
        member = _find_member(call.clone, name, key)
        members, rules = list(policy.members), list(policy.rules)
        if key:
            keys = {label: text for label, text in member.keys.items() if label != key}
            members[members.index(member)] = replace(member, keys=keys)
        else:
            members.remove(member)
            rules = [rule for rule in rules if not member.is_named(rule.who.partition("/")[0])]
        if policy.has_policy and not any(other.role == MANAGER for other in members):
            raise InvalidInput(
                f"{member.name} is the last manager, and cannot be removed.", "Make another manager first."
            )
        subject = f"Revoke the key {member.name}/{key}" if key else f"Remove the member {member.name}"
        changes = {"members": [other.to_fields() for other in members], "rules": list(map(vars, rules))}
        writer.change_settings(changes, subject)
    return {"name": member.name, "key": key}


@operation("deny", None, Effect.CHANGES)
def deny(
    call: Call,
    who: Annotated[str, NameArg("A member, member/key, or *.")],
    kind: Annotated[str, NameArg("An entry type, a flag type, or *.")] = ANY,
    action: Annotated[str, Arg("What is denied.", (*manifest.ACTIONS, ANY))] = ANY,
    remove: Annotated[bool, Arg("Lift this rule instead.")] = False,
) -> Denied:
    """Adds a deny rule, or lifts one."""
    rule = Rule(who, vocabulary.loose_term(kind), action)
    with call.writing() as writer:
        policy = call.clone.write_check.policy
        if remove and rule not in policy.rules:
            raise NotFound(f"There is no rule {rule}.", "`gitjournal member list` shows the rules.")
        rules = [other for other in policy.rules if other != rule]
        if not remove:
            name, _, key = who.partition("/")
            if name != ANY:
                _find_member(call.clone, name, None if key == ANY else key)
            flag_types = policy.flag_vocabulary or vocabulary.DEFAULT_FLAG_TYPES
            vocabulary.choose("kind", kind, (ANY, *vocabulary.ENTRY_TYPES, *flag_types))
            rules.append(rule)
        subject = f"{'Lift' if remove else 'Add'} the rule {rule}"
        writer.change_settings({"rules": list(map(vars, rules))}, subject)
    return {"rule": vars(rule), "removed": remove}


@operation("vouch", None, Effect.CHANGES)
def vouch(
    call: Call, entry_ids: Annotated[list[str] | None, Arg("Omit for all that are unverified.")] = None
) -> Vouched:
    """Puts a manager's signature on entries as they are now."""
    if call.view.trusted_policy is None:
        raise InvalidInput(
            "This journal requires no signatures.", "Set `require_signatures: true` in gitjournal.yaml."
        )
    with call.writing() as writer:
        ids = [call.live_entry(int(entry_id)).id for entry_id in entry_ids] if entry_ids else None
        entries = call.entries.select(Filter(ids=ids, is_verified=False))
        if entries:
            writer.vouch(entries, f"Vouch for {len(entries)} record{'' if len(entries) == 1 else 's'}")
    return {"vouched": len(entries)}


def _make_first_manager(clone: Clone, member: Member, role: str | None) -> Member:
    """Makes the first member a manager. It must be this user, since roles close the journal to all others."""
    identity = clone.identity
    own_names = (identity.name, identity.email, clone.settings.author)
    is_user = any(name and member.is_named(name) for name in own_names)
    if not is_user or role not in (None, MANAGER):
        raise InvalidInput(
            "This journal is open to whoever can push, and its first member must be you, as a manager.",
            f"Run `gitjournal member add {shlex.quote(clone.author_name())} --role manager --login LOGIN` first.",
        )
    default_emails = [identity.email] if identity.email and not member.emails else []
    return replace(member, role=MANAGER, emails=(*member.emails, *default_emails))


def _find_member(clone: Clone, name: str, key: str | None) -> Member:
    member = next((member for member in clone.write_check.policy.members if member.is_named(name)), None)
    advice = "`gitjournal member list` shows them."
    if member is None:
        raise NotFound(f"No member is named {excerpt(name)!r}.", advice)
    if key and key not in member.keys:
        raise NotFound(f"{member.name} has no key named {excerpt(key)!r}.", advice)
    return member


def _parse_key(typed: str) -> tuple[str, str]:
    name, _, key = typed.partition("=")
    try:
        return name.strip(), public_key(key)
    except ValueError as error:
        raise InvalidInput(
            f"The key {excerpt(name)!r}: {error}.", "Give the file that ends in .pub."
        ) from None
