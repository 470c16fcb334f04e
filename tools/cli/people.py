"""People and tags."""

import click

from lorelog.projections.text.moments import local
from lorelog.tools.cli import options, views
from lorelog.tools.cli.options import archive
from lorelog.tools.cli.output import dim, emit, line, table

commands = click.Group()


@commands.group()
def people() -> None:
    """See people across their accounts, and say who is who."""


@people.command("list")
@click.argument("name", required=False)
@options.as_of
@options.as_json
def list_people(name: str | None, as_of: str | None) -> None:
    """List people, and suggest who may be the same."""
    found = archive().people.list(name, as_of)
    everyone, empty = found.people, "Nobody yet. People come with chats and mail."
    rows = [(one.ref, one.name, f"{one.messages:,}", local(one.last_ts), " ".join(one.contacts)) for one in everyone]
    lines = [*table(("ref", "name", "messages", "last", "contacts"), rows, empty)]
    for one in found.suggestions[:10]:
        lines.append(f"{dim(one.reason)} If they are one: lorelog people link {' '.join(one.people)}")
    if found.suggestions:
        more = f" {len(found.suggestions) - 10:,} more are in --json." if found.suggestions[10:] else ""
        lines.append(dim(f"If two are not, `lorelog people dismiss` ends that suggestion.{more}"))
    emit(found, lines)


@people.command()
@click.argument("who")
@options.limit(10)
@options.as_of
@options.as_json
def show(who: str, limit: int, as_of: str | None) -> None:
    """Show a person's accounts, latest exchanges, notes, facts and open tasks."""
    found = archive().people.show(who, limit=limit, as_of=as_of)
    emit(found, views.profile(found))


@people.command()
@click.argument("whom", nargs=-1, required=True)
@options.as_json
def link(whom: tuple[str, ...]) -> None:
    """Make contacts or people one person, who keeps the ref of the first."""
    found = archive().people.link(*whom)
    emit(found, f"{line(found.name)} ({found.ref}) now has {len(found.contacts)} contacts.")


@people.command()
@click.argument("whom", nargs=-1, required=True)
@click.option("--together", is_flag=True, help="The contacts that leave stay one person.")
@options.as_json
def unlink(whom: tuple[str, ...], together: bool) -> None:
    """Take a contact away from its person, or a person apart into contacts."""
    found = archive().people.unlink(*whom, together=together)
    emit({"people": found}, [f"{one.ref}  {line(one.name)}  {dim(' '.join(one.contacts))}" for one in found])


@people.command()
@click.argument("whom", nargs=-1, metavar="[WHO OTHER]")
@click.option("--undo", is_flag=True, help="Let them be suggested again.")
@options.as_json
def dismiss(whom: tuple[str, ...], undo: bool) -> None:
    """Say that two people are not the same. Without arguments, list those who were told apart."""
    if len(whom) not in (0, 2):
        raise click.UsageError("Name two people.")
    if whom:
        archive().people.dismiss(*whom, undo=undo)
    pairs = archive().people.told_apart()
    rows = [[f"{one.name} ({one.ref})" for one in pair] for pair in pairs]
    emit({"apart": pairs}, table(("this one", "is not"), rows, "Nobody is told apart."))


@people.command()
@click.argument("words", nargs=-1, metavar="[NOTE] NAME WHO")
@click.option("--note", metavar="REF", help="Only in this note.")
@click.option("--undo", is_flag=True, help="Take that choice back.")
@options.as_json
def choose(words: tuple[str, ...], note: str | None, undo: bool) -> None:
    """Say which of several namesakes [[NAME]] means. Without arguments, list the links that wait.

    \b
      lorelog people choose "Kai Sample" person:k3x9abcd
    """
    if not words:
        waiting = archive().people.ambiguous()
        rows = [(source, link.text, " ".join(link.candidates)) for source, link in waiting]
        listed = [{"source": source, "text": link.text, "candidates": link.candidates} for source, link in waiting]
        emit({"links": listed}, table(("note", "link", "could be"), rows, "No link is waiting for a choice."))
        return
    if len(words) not in (2, 3):
        raise click.UsageError("Give the name in the link, and the person's ref.")
    found = archive().people.choose(words[-2], words[-1], words[0] if len(words) == 3 else note, undo=undo)
    emit(found, f"[[{line(words[-2])}]] {'is no longer chosen to mean' if undo else 'now means'} {found.ref}.")


@commands.group()
def tag() -> None:
    """Put tags on anything that has a ref."""


def _add_change(name: str, summary: str) -> None:
    @tag.command(name, help=summary)
    @click.argument("ref")
    @click.argument("tags", nargs=-1, required=True)
    @options.as_json
    def change(ref: str, tags: tuple[str, ...]) -> None:
        found = archive().tags.set(ref, tags, present=name == "add")
        emit({"ref": ref, "tags": found}, line(" ".join("#" + one for one in found)) or "No tags.")


_add_change("add", "Add tags to a ref.")
_add_change("remove", "Remove tags from a ref.")


@tag.command("list")
@click.argument("ref", required=False)
@options.as_of
@options.as_json
def list_tags(ref: str | None, as_of: str | None) -> None:
    """List the tags of a ref, or all tags."""
    if ref:
        found = archive().tags.of(ref, as_of)
        emit({"ref": ref, "tags": found}, line(" ".join("#" + one for one in found)) or "No tags.")
        return
    tagged = archive().tags.all(as_of)
    listed = [{"tag": name, "count": len(refs), "refs": refs} for name, refs in tagged.items()]
    emit({"tags": listed}, table(("tag", "refs"), [(name, len(refs)) for name, refs in tagged.items()], "No tags."))
