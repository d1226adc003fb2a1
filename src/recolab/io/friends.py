"""Friend trees and files: further columns for the same rows, as in ROOT."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from recolab.io.column_names import event_id_columns
from recolab.io.combined import Beside, Chain
from recolab.io.location import Location, Remote, expand, is_remote, locate
from recolab.io.source import Source
from recolab.runtime.errors import InputError
from recolab.runtime.progress import note

Opener = Callable[[Location, str | None], Source]
Given = tuple[Location, str | None]
CHECKED_ROWS = 1000


def is_tree_name(friend: str) -> bool:
    """Of a tree in the main file. A file's name has a suffix."""
    return "." not in friend and not Path(friend).exists()


def paired(paths: Sequence[Location], friends: Sequence[str]) -> dict[Location, list[Given]]:
    """Each file's friends. The files of a glob pair up with the main ones in the order of names."""
    found: dict[Location, list[Given]] = {
        path: [(path, friend) for friend in friends if is_tree_name(friend)] for path in paths
    }
    named = {friend: _files(friend) for friend in friends if not is_tree_name(friend)}
    if len(named) == len(paths) and all(len(files) == 1 for files in named.values()):
        for path, files in zip(paths, named.values(), strict=True):
            found[path] += files
        return found
    for friend, files in named.items():
        if len(files) != len(paths):
            raise InputError(
                f"The friend {friend} names {len(files)} files, and the data has {len(paths)}. "
                "Give one for each, with a glob."
            )
        for path, file in zip(sorted(paths, key=str), files, strict=True):
            found[path].append(file)
    return found


def befriended(
    main: Source,
    given: Sequence[Given],
    opener: Opener,
    asked: Collection[str],
    inside: Collection[str] = (),
) -> Source:
    """A friend's column has its own name if that is free, and `ALIAS.name` if asked for so."""
    if isinstance(main, Chain) and main.tree:
        main = Chain(main.path, main.tree, [befriended(m, [], opener, asked) for m in main.members])
    tables = [opener(*friend) for friend in given]
    friends = [(posixpath.basename(t.tree or t.path.name.split(".")[0]), t) for t in tables]
    for _, table in friends:
        _check_rows(main, table)
    for friend in main.friends() if str(main) not in inside else ():  # friends may be mutual
        try:
            table = opener(_beside(main.path, friend.file), friend.tree)
            _check_rows(main, table)
            friends.append(
                (friend.alias, befriended(table, [], opener, asked, [*inside, str(main)]))
            )
        except InputError as error:
            note(f"The friend {friend.alias!r} that {main} declares is left out. {error}")
    added: dict[str, tuple[Source, str]] = {}
    full_names = dict(main.of_friends)
    for alias, table in friends:
        for own in table.schema:
            for name in [own, *{f"{alias}.{own}"} & set(asked)]:
                if name not in main.schema and name not in added:
                    added[name] = table, own
                    full_names[name] = table.of_friends.get(name, f"{alias}.{own}")
    if not added:
        return main
    joined = Beside(main, added)
    joined.of_friends = full_names
    return joined


def file_and_tree(text: str) -> tuple[str, str | None]:
    """
    >>> file_and_tree("a.root:events"), file_and_tree("a.csv")
    (('a.root', 'events'), ('a.csv', None))
    """
    pattern, mark, tree = text.rpartition(".root:")
    return (f"{pattern}.root", tree) if mark and not Path(text).exists() else (text, None)


def _files(friend: str) -> list[Given]:
    pattern, tree = file_and_tree(friend)
    return [(path, tree) for path in expand([pattern])]


def _beside(main: Location, file: str) -> Location:
    """ROOT stores the name that was typed when the tree was made, and files move since."""
    if not file:
        return main
    if isinstance(main, Remote):
        return locate(f"{posixpath.dirname(main.address)}/{posixpath.basename(file)}")
    for path in main.parent / file, main.parent / posixpath.basename(file):
        with suppress(InputError):
            return locate(path)
    if is_remote(file):  # a file must not choose the hosts that are contacted
        raise InputError(f"To read it from {file}, name that in dataset.friends.")
    return locate(file)


def _check_rows(main: Source, friend: Source) -> None:
    if friend.n_rows != main.n_rows:
        raise InputError(
            f"The friend {friend} has {friend.n_rows:,} rows, and {main} {main.n_rows:,}."
        )
    if friend.is_indexed():
        raise InputError(f"The rows of the friend {friend} are matched by an index, not by order.")
    for name in event_id_columns(main.schema):
        if name in friend.schema and friend.schema[name].is_numeric():
            ours, theirs = (table.read([name], CHECKED_ROWS)[name] for table in (main, friend))
            if not ours.equals(theirs):
                raise InputError(f"{name!r} differs between {main} and its friend {friend}.")
