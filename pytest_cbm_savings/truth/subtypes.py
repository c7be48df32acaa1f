"""The types that name another as their base."""

from .index import Place, SourceIndex, Unprovable
from .names import meaning
from .syntax import Definition, is_within


def direct_subtypes(index: SourceIndex, subject: Definition) -> list[Definition]:
    """All in the project's own code that declare that they extend or implement it."""
    if subject.open:
        raise Unprovable(f"{subject.item} is a default export, which may be imported under any name")
    found = []
    for place in index.places(subject):
        syntax, span = place.syntax, place.span
        if place.is_in_test:
            continue
        if span in syntax.bases:
            if meaning(index, place, syntax.bases[span].receiver) == subject:
                found.append(_subtype_at(index, place))
        elif is_within(span, syntax.heritage):
            raise place.doubt("may be a base in a way that is not followed")
        elif is_within(span, syntax.renames) and not _is_class_attribute(place):
            raise place.doubt("gets another name")
    return found


def _is_class_attribute(place: Place) -> bool:
    around = place.syntax.around(place.span)
    return place.span in place.syntax.uses and bool(around) and around[-1].kind == "class"


def _subtype_at(index: SourceIndex, place: Place) -> Definition:
    if name := place.syntax.bases[place.span].implementer:
        found = [each for each in index.definitions_in(place.path) if each.symbol == name]
    else:
        found = place.syntax.around(place.span)[-1:]
    if len(found) != 1 or not found[0].plain or not found[0].name:
        raise place.doubt("is the base of a type that is local, conditional, unnamed or defined elsewhere")
    return found[0]
