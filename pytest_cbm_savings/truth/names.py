"""Which definition a name means: in a target, or at a place in the code."""

import posixpath

from .index import Place, SourceIndex, Unprovable
from .syntax import Definition

# A name is followed through this many files that pass it on, which also ends a circle of imports.
_MAX_REEXPORTS = 4


class Gone(Unprovable):
    """The project's own code no longer has what the question is about."""


def find(index: SourceIndex, symbol: str, file: str | None) -> Definition:
    """The one definition of NAME or OWNER.NAME, in the file if one is given."""
    owner, _, name = symbol.rpartition(".")
    if file:
        found = index.syntax(file).definitions if file in index.source.files else []
    elif owner:
        paths = set(index.files_with(owner)).intersection(index.files_with(name))
        found = [each for path in sorted(paths) for each in index.definitions_in(path)]
    else:
        found = index.definitions(name)
    found = [each for each in found if each.name == name and owner in ("", each.owner)]
    if file:
        found = [each for each in found if each.symbol == symbol] or found
    if not found:
        raise Gone(f"no function or type {symbol} is defined in {file or 'the code outside tests'}")
    if len(found) > 1:
        places = " and ".join(f"{each.path}:{each.lines[0]}" for each in found[:2])
        raise Unprovable(f"{symbol} is defined more than once: at {places}")
    if not found[0].plain:
        raise Unprovable(f"{symbol} is defined inside a function or under a condition, in {found[0].path}")
    return found[0]


def check_unique(index: SourceIndex, subject: Definition) -> None:
    """A variable, an alias or another language could define the name too, in a way that is not parsed."""
    for place in index.places(subject):
        is_read = place.span in place.syntax.receivers or place.span in place.syntax.uses
        if not (is_read or place.span in place.syntax.bases or place.is_in_test):
            raise place.doubt("may be another definition")


def meaning(index: SourceIndex, place: Place, receiver: str) -> Definition:
    """The one top-level definition that the name surely means here, after a module if there is a receiver."""
    rivals = index.definitions(place.syntax.text(place.span))
    if any(each.path == place.path and not each.plain for each in rivals):
        raise place.doubt("may mean a local definition")
    sure = [each for each in rivals if not each.owner and means(index, place, receiver, each)]
    if len(sure) != 1 or not sure[0].plain:
        raise place.doubt("cannot be traced to one definition")
    return sure[0]


def means(index: SourceIndex, place: Place, receiver: str, definition: Definition) -> bool:
    """Whether the definition's name, written here, surely means it."""
    path, syntax, name = place.path, place.syntax, definition.name
    if definition.private and path != definition.path:
        return False
    if receiver:
        return _all_lead_to(index, path, syntax.aliases.get(receiver), definition)
    if name not in syntax.members:
        return name not in syntax.aliases and is_known_without_import(index, path, definition)
    # Java imports a class by the name of its file, and the others import it from its file.
    modules = syntax.aliases if syntax.language.reach == "directory" else syntax.members
    return not _defines(index, path, name) and _all_lead_to(index, path, modules.get(name), definition)


def is_known_without_import(index: SourceIndex, path: str, definition: Definition) -> bool:
    if path == definition.path:
        return not definition.only_exported
    reach = index.syntax(path).language.reach
    if reach == "directory":
        return posixpath.dirname(path) == posixpath.dirname(definition.path)
    return reach == "declared" and _is_declared(index, definition.name)


def _is_declared(index: SourceIndex, name: str) -> bool:
    """Without a prototype, a C function may only stand in for a library's, in some other program."""
    syntaxes = filter(None, map(index.parsed, index.files_with(name)))
    return any(syntax.text(span) == name for syntax in syntaxes for span in syntax.mentions)


def _defines(index: SourceIndex, path: str, name: str) -> bool:
    return any(each.name == name and not each.owner for each in index.syntax(path).definitions)


def _all_lead_to(
    index: SourceIndex, importer: str, modules: set[str] | None, definition: Definition, depth: int = 0
) -> bool:
    def passes_on(path: str) -> bool:
        syntax, name = index.syntax(path), definition.name
        further = syntax.exports.get(name) or syntax.members.get(name)
        return not _defines(index, path, name) and _all_lead_to(index, path, further, definition, depth + 1)

    def leads(module: str) -> bool:
        if index.is_module(importer, module, definition.path):
            return True
        paths = index.files_with(definition.name) if depth < _MAX_REEXPORTS else []
        return any(index.is_module(importer, module, path) and passes_on(path) for path in paths)

    return bool(modules) and all(map(leads, modules or ()))
