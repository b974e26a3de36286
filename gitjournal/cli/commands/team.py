"""Commands for team governance: members, rules, review in pull requests, and the GitHub Action."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from gitjournal.cli import render
from gitjournal.cli.operation_options import options, split_commas
from gitjournal.cli.settings import absolute
from gitjournal.cli.terminal import ANY_JOURNAL, IdPrefix, Terminal, command, command_group
from gitjournal.cli.text import count_entries, indented, one_line
from gitjournal.github import review
from gitjournal.operations import members
from gitjournal.records.manifest import Rule

_NAMED_KEY = re.compile(r"([\w.-]+)=(.+)", re.DOTALL)

member_group = command_group("member", "Say who may write, and what they may not.", default="list")
review_group = command_group(
    "review", "Turn review in pull requests on or off, and see what waits for it.", default="list"
)


@command("list", member_group, reads=True)
def list_members(terminal: Terminal) -> None:
    """Show the members, their keys and the rules."""
    answer = terminal.run(members.list_members)
    blocks = []
    for person in answer["members"]:
        rows = [
            ("  role", person["role"]),
            ("  login", person.get("login")),
            ("  emails", ", ".join(person.get("emails", ()))),
            ("  aliases", ", ".join(person.get("aliases", ()))),
            *((f"  key {one_line(name)}", fingerprint) for name, fingerprint in person["keys"].items()),
        ]
        blocks.append(f"{render.heading(person['name'])}\n{render.table(rows)}")
    policy = [
        *(("Denied", Rule(**rule)) for rule in answer["rules"]),
        ("Signatures", "required" if answer["require_signatures"] else None),
        ("Access", "open to whoever can push")
        if answer["open"]
        else ("You", answer["you"] or "not a member"),
    ]
    terminal.show(answer, render.paragraphs(*blocks, render.table(policy)))


@command("add", member_group, example="Bob --login bob --email bob@acme.io --key laptop=bob.pub")
@click.argument("name")
@click.option("--role", metavar="ROLE", help="viewer, editor (the default) or manager.")
@click.option("--login", metavar="LOGIN", help="As the git host knows them.")
@click.option("--email", "emails", multiple=True, metavar="ADDRESS", help="As their git knows them.")
@click.option("--alias", "aliases", multiple=True, metavar="NAME", help="Another name that flags may use.")
@click.option("--key", "keys", multiple=True, metavar="NAME=FILE", help="An SSH public key, or its file.")
def add_member(terminal: Terminal, keys: tuple[str, ...], **fields: Any) -> None:
    """Add a member, or change one."""
    fields |= {name: split_commas(fields[name]) for name in ("emails", "aliases")}
    answer = terminal.run(members.add_member, keys=list(map(_read_key, keys)), **fields)
    terminal.show(answer, f"{one_line(answer['member']['name'])} is now: {answer['member']['role']}.")


def _read_key(typed: str) -> str:
    name_match = _NAMED_KEY.fullmatch(typed)
    name, key = name_match.groups() if name_match else (None, typed)
    if key.startswith(("ssh-", "ecdsa-", "sk-")) and " " in key:
        return f"{name or 'key'}={key}"
    return f"{name or Path(key).stem}={absolute(key).read_text('utf-8-sig', 'replace')}"


@command("remove", member_group, example="Bob --key laptop")
@click.argument("name")
@click.option("--key", metavar="NAME", help="Revoke only this key.")
def remove_member(terminal: Terminal, name: str, key: str | None) -> None:
    """Remove a member, or revoke a key. Take away their read access on the git host."""
    answer = terminal.run(members.remove_member, name=name, key=key)
    terminal.show(answer, f"Removed {one_line('/'.join(filter(None, [answer['name'], key])))}.")


@command("deny", member_group, example="alice/agent --kind project_decision --action delete")
@click.argument("who")
@click.option("--kind", metavar="TYPE", help="An entry or flag type; by default all.")
@click.option("--action", metavar="ACTION", help="create, update, delete or resolve; by default all.")
@click.option("--remove", is_flag=True, help="Lift the rule instead.")
def deny(terminal: Terminal, **rule: Any) -> None:
    """Add a deny rule. WHO is a member, MEMBER/KEY or '*'."""
    answer = terminal.run(members.deny, **rule)
    terminal.show(answer, f"{'Lifted' if answer['removed'] else 'Denied'} {Rule(**answer['rule'])}.")


@command("vouch", example="4839")
@click.argument("entry_ids", metavar="[ID]...", type=IdPrefix, nargs=-1)
@click.option(
    "--all", "everything", is_flag=True, help="All unverified ones, as after turning signatures on."
)
def vouch(terminal: Terminal, entry_ids: tuple[int, ...], everything: bool) -> None:
    """Sign unverified entries as a manager, so that agents get them."""
    if bool(entry_ids) == everything:
        raise click.UsageError("Give ids, or --all.")
    answer = terminal.run(members.vouch, entry_ids=entry_ids)
    terminal.show(answer, f"Vouched for {count_entries(answer['vouched'])}.")


@command("enable", review_group, example="--reviewed-only")
@click.option(
    "--branch", metavar="NAME", help="The reviewed branch, if not `reviewed` or `journal-reviewed`."
)
@click.option(
    "--action", metavar="ADDRESS", help="Where CI gets gitjournal: OWNER/REPO@REF or a git address."
)
@click.option(
    "--reviewed-only/--no-reviewed-only",
    default=None,
    help="Whether agents get only reviewed entries unless they ask for all.",
)
def enable(terminal: Terminal, **arguments: Any) -> None:
    """Make the reviewed branch and its check, and say how to protect it."""
    answer = terminal.run(review.enable, **arguments)
    given = "only reviewed entries, unless they ask for all" if answer["reviewed_only"] else "all entries"
    title = f"Review is on, with the branch {answer['branch']}. Agents get {given}."
    steps = (indented(f"{number}. {step}") for number, step in enumerate(answer["next_steps"], 1))
    terminal.show(answer, "\n".join([title, "On your git host:", *steps]))


@command("disable", review_group)
def disable(terminal: Terminal) -> None:
    """Turn review off for the team. No entry changes."""
    answer = terminal.run(review.disable)
    text = (
        f"Review is off, and agents get all entries. The branch {answer.get('branch')} stays on the remote: "
        "`gitjournal review enable` takes it up again, or you can delete it there."
    )
    terminal.show(answer, text if answer["changed"] else "Review is already off.")


@command("list", review_group)
@options(review.waiting, "limit offset")
def list_unreviewed(terminal: Terminal, **arguments: Any) -> None:
    """List the unreviewed entries, and the proposals that have not landed."""
    answer = terminal.run(review.waiting, **arguments)
    pending = [
        f"{one_line(proposal['branch'])}  {one_line(proposal['author'])}  {count_entries(proposal['entry_count'])}\n"
        + indented(proposal["title"])
        for proposal in answer["pending"]
    ]
    entries = (
        render.entry(item)
        + (f"\n  proposed in {one_line(item['proposed_in'])}" if "proposed_in" in item else "")
        for item in answer["entries"]
    )
    text = render.paragraphs(
        render.section(f"Pending proposals: {len(pending)}", pending),
        render.heading(f"Unreviewed: {answer['total']:,}") if answer["total"] else None,
        render.listing(entries, "No unreviewed entries.", answer["next_offset"]),
    )
    terminal.show(answer, text)


@command("propose", example='4839 --title "The order queue"')
@click.argument("entry_ids", metavar="[ID]...", type=IdPrefix, nargs=-1)
@click.option("--title", metavar="TEXT", help="The pull request's title.")
def propose(terminal: Terminal, **arguments: Any) -> None:
    """Put entries up for review in a pull request.

    With no ID, all that are unreviewed and not yet proposed. GITHUB_TOKEN lets it open the pull request.
    """
    answer = terminal.run(review.propose, **arguments)
    next_step = one_line(answer.get("hint") or answer["url"])
    terminal.show(answer, f"Proposed {count_entries(answer['entry_count'])}. {next_step}")


@command("action", example=None, refuses=ANY_JOURNAL)
def action(terminal: Terminal) -> None:
    """Run as the GitHub Action, from INPUT_* and GITHUB_* variables.

    Example: INPUT_MODE=flag INPUT_STATUS=failure gitjournal action
    """
    from gitjournal.github.action import run_action
    from gitjournal.integrations.notifications import post_flags

    variables = dict(os.environ)
    # Remove the secrets from the environment, so that child processes do not inherit them.
    for name in ("GITHUB_TOKEN", "INPUT_TOKEN", "INPUT_NOTIFY_URLS"):
        os.environ.pop(name, None)
    report = run_action(terminal.settings, variables, post_flags)
    outputs = "".join(f"{name}={value}\n" for name, value in report.outputs.items())
    for line in report.commands:
        click.echo(line)
    click.echo(outputs, nl=False)
    for variable, text in (("GITHUB_OUTPUT", outputs), ("GITHUB_STEP_SUMMARY", report.summary + "\n")):
        if path := os.environ.get(variable):
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(text)
    if report.has_failed:
        sys.exit(1)
