"""Reads the team's policy, and checks a write against it locally. Only the remote can enforce it."""

from collections.abc import Iterator
from dataclasses import dataclass

from gitjournal.errors import PermissionDenied
from gitjournal.git import history
from gitjournal.git.committing import Identity, own_fingerprint
from gitjournal.git.repository import Repository
from gitjournal.messages import Message
from gitjournal.records import permissions
from gitjournal.records.manifest import Manifest, try_parse_manifest
from gitjournal.records.paths import MANIFEST
from gitjournal.records.permissions import Actor
from gitjournal.records.text import excerpt

_ASK_A_MANAGER = Message("Ask a manager; `gitjournal member list` names them. Nothing was changed.")


def policy_at(repository: Repository, commit: str) -> Manifest:
    """The manifest at a commit, or else the last one before it that parses."""
    policy = try_parse_manifest(repository.objects.read_file(commit, MANIFEST))
    return policy or next(past_policies(repository, commit), Manifest())


def past_policies(repository: Repository, commit: str) -> Iterator[Manifest]:
    """Each readable version of the manifest in a commit's history, newest first."""
    for earlier in history.commits_changing(repository, MANIFEST, commit):
        if policy := try_parse_manifest(repository.objects.read_file(earlier, MANIFEST)):
            yield policy


@dataclass(frozen=True)
class WriteCheck:
    """The policy in force, and who this user is under it. Each check raises `PermissionDenied`."""

    policy: Manifest
    actor: Actor | PermissionDenied | None
    """The member, or the error if this user is not a member. None in a journal that is open to all."""

    @classmethod
    def of(
        cls, repository: Repository, identity: Identity, author: str | None, trusted: bytes | None
    ) -> "WriteCheck":
        """The check for this user, under the policy that managers signed or else the committed one.

        Editing the file therefore grants nothing.
        """
        head = repository.head()
        policy = try_parse_manifest(trusted) or (policy_at(repository, head) if head else Manifest())
        return cls(policy, _find_actor(repository, policy, identity, author) if policy.has_policy else None)

    def check(self, path: str, old: bytes | None, new: bytes | None) -> None:
        if isinstance(self.actor, PermissionDenied):
            raise PermissionDenied(self.actor.message, self.actor.suggestion)
        if self.actor and (reason := permissions.refusal(self.policy, self.actor, path, old, new)):
            raise PermissionDenied(
                Message("The journal's policy refuses this: {reason}.", reason=reason), _ASK_A_MANAGER
            )

    def check_may_write(self) -> None:
        self.check("an ordinary file", None, b"")

    def check_manager(self, doing: str) -> None:
        """Raises unless the user is a manager or the journal has no policy.

        `doing` completes "Only managers may".
        """
        self.check_may_write()
        if isinstance(self.actor, Actor) and not self.actor.is_manager:
            raise PermissionDenied(f"Only managers may {doing}, and {self.actor} is none.", _ASK_A_MANAGER)


def _find_actor(
    repository: Repository, policy: Manifest, identity: Identity, author: str | None
) -> Actor | PermissionDenied:
    if signer := permissions.signer(policy, own_fingerprint(repository.root) if identity.signs else None):
        return signer
    if policy.require_signatures:
        return PermissionDenied(
            Message(
                "This journal requires signatures, and git is not set to sign with a member's SSH key here."
            ),
            Message(
                "Set gpg.format to ssh, user.signingKey and commit.gpgSign, and have a manager add that key."
            ),
        )
    for name in filter(None, (identity.email, identity.name or author)):
        if member := next((member for member in policy.members if member.is_named(name)), None):
            return Actor(member)
    return PermissionDenied(
        Message(
            "You ({name}, {email}) are not a member of this journal, or no longer one.",
            name=excerpt(identity.name or author or "no name"),
            email=excerpt(identity.email or "no e-mail"),
        ),
        Message(
            "Ask a manager to add you with that e-mail address, then sync. What you have not pushed is kept."
        ),
    )
