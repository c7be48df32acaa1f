"""The calls of a function. Every place where its name occurs must be accounted for."""

import re

from .index import Place, SourceIndex, Unprovable
from .names import is_known_without_import, meaning, means
from .syntax import Definition, is_within

_SPECIAL_METHOD = re.compile(r"__\w+__")
_SYMBOL = re.compile(r"\w+(\.\w+)?")


def calls_of(index: SourceIndex, subject: Definition) -> list[Place]:
    """All its calls by name in the project's own code."""
    if subject.kind != "function":
        raise Unprovable(f"{subject.symbol} is not a function")
    if subject.open or not subject.plain or _SPECIAL_METHOD.fullmatch(subject.name):
        raise Unprovable(f"{subject.item} may be called without its name")
    places = []
    for place in index.places(subject):
        if place.is_in_test or place.span in place.syntax.passed:
            continue
        if place.span not in place.syntax.receivers:
            raise place.doubt("is not a call, but may lead to one")
        places.append(place)
    rivals = [each for each in index.definitions(subject.name) if each != subject]
    # Which of two methods runs depends on the object.
    if subject.owner and (rival := next((each for each in rivals if each.owner or not each.plain), None)):
        raise Unprovable(f"{subject.symbol} cannot be told from {rival.item}")
    return [place for place in places if _is_call_of(index, place, subject)]


def passings_of(index: SourceIndex, subject: Definition) -> list[Place]:
    """Where its name is handed on as a value, which may lead to a call under another name."""
    return [each for each in index.places(subject) if each.span in each.syntax.passed and not each.is_in_test]


def caller_at(place: Place) -> Definition:
    """The outermost function around a call, so one in a closure counts for the function that holds it."""
    caller = _outermost_function(place)
    if not caller or not is_within(place.span, [caller.body]):
        raise place.doubt("is called outside the body of any named function")
    if caller.nested or not (caller.plain or caller.owner) or not _SYMBOL.fullmatch(caller.symbol):
        raise place.doubt("is called from a function with no certain name")
    return caller


def _outermost_function(place: Place) -> Definition | None:
    return next((each for each in place.syntax.around(place.span) if each.kind == "function"), None)


def _is_call_of(index: SourceIndex, place: Place, subject: Definition) -> bool:
    receiver, caller = place.syntax.receivers[place.span], _outermost_function(place)
    is_on_self = caller and caller.owner and receiver in (*place.syntax.language.selves, caller.self_name)
    if not subject.owner:
        return not is_on_self and meaning(index, place, receiver) == subject
    if caller and is_on_self:
        if _has_method(index, place, caller, subject):
            return True
    elif receiver == subject.owner:
        owners = [each for each in index.definitions(receiver) if each.path == subject.path]
        if any(means(index, place, "", owner) for owner in owners):
            return True
    elif _is_parameter_of_its_type(index, place, receiver, subject):
        return True
    else:
        return meaning(index, place, receiver) == subject
    raise place.doubt("cannot be traced to one definition")


def _is_parameter_of_its_type(index: SourceIndex, place: Place, receiver: str, method: Definition) -> bool:
    """Whether the receiver is a parameter that is declared as the method's owner."""
    syntax = place.syntax
    for function in reversed(syntax.around(place.span)):
        head = (function.span[0], function.body[0])
        for parameter, annotation in syntax.annotations.items():
            if is_within(parameter, [head]) and syntax.text(parameter) == receiver:
                named = Place(place.path, syntax, annotation)
                owners = (each for each in index.definitions_in(method.path) if each.symbol == method.owner)
                return syntax.text(annotation) == method.owner and any(
                    means(index, named, "", owner) for owner in owners
                )
    return False


def _has_method(index: SourceIndex, place: Place, caller: Definition, method: Definition) -> bool:
    """Whether the caller's own class defines the method or inherits it."""
    classes = [each for each in place.syntax.around(place.span) if each.kind != "function"]
    if any(each.nested for each in classes):
        return False
    if caller.owner == method.owner and is_known_without_import(index, place.path, method):
        return True
    owners = [each for each in index.definitions_in(method.path) if each.symbol == method.owner]
    return bool(classes) and len(owners) == 1 and _inherits(index, classes[-1], owners[0])


def _inherits(index: SourceIndex, child: Definition, ancestor: Definition) -> bool:
    """Only bases in the child's own file are followed further, which keeps the search short."""
    syntax = index.syntax(child.path)
    for span, base in syntax.bases.items():
        if not is_within(span, [child.span]) or syntax.around(span)[-1] != child:
            continue
        place, name = Place(child.path, syntax, span), syntax.text(span)
        if name == ancestor.name and means(index, place, base.receiver, ancestor):
            return True
        earlier = (each for each in syntax.definitions if each.name == name and each.span < child.span)
        if any(means(index, place, base.receiver, e) and _inherits(index, e, ancestor) for e in earlier):
            return True
    return False
