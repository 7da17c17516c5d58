"""Which definition in one version of a file is which in another."""

import ast
import bisect
import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from audition.python.changes.canonical import canonical
from audition.python.definitions import Definition, Kind, text_of
from audition.python.nodes import FunctionNode, accessor

Matches = dict[Definition, Definition]
Pair = tuple[Definition | None, Definition | None]
_MAX_COMPARISONS = 2_500  # beyond this many pairs of edited namesakes, their order decides


def match(ones: Sequence[Definition], others: Sequence[Definition], *, related: bool = True) -> Matches:
    """Match the members of one block. `related` is false if neither list came from editing the other: statements
    without a name are then the same only if they say the same."""
    matches: Matches = {}
    shorter = min(len(ones), len(others))
    start = next((i for i in range(shorter) if not _same_lines(ones[i], others[i])), shorter)
    end = next((i for i in range(shorter - start) if not _same_lines(ones[~i], others[~i])), shorter - start)
    matches.update(zip(ones[:start], others[:start], strict=True))
    matches.update(zip(ones[len(ones) - end :], others[len(others) - end :], strict=True))
    groups: dict[Hashable, tuple[list[Definition], list[Definition]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((ones, others)):
        for member in members[start : len(members) - end]:
            groups[key(member)][side].append(member)
    alone = [_functions_with_own_name(side) if related and groups else set() for side in (ones, others)]
    for left, right in groups.values():
        if left and right and left[0] in alone[0] and right[0] in alone[1]:
            matches[left[0]] = right[0]
        elif left and right:
            matches |= _match_namesakes(left, right, related)
    return matches


def match_all(ones: Sequence[Definition], others: Sequence[Definition]) -> Matches:
    """Match at every depth."""
    matches = match(ones, others)
    for one, other in list(matches.items()):
        if one is other:
            matches |= {part: part for part in one.walk()}
        elif one.members and other.members:
            matches |= match_all(one.members, other.members)
    return matches


def differences(before: Sequence[Definition], after: Sequence[Definition]) -> Iterator[Pair]:
    """The definitions whose lines differ, as (before, after), with None on the side that lacks one.

    Where both have members, the pair itself is given only if its header or comments differ.
    """
    matches = match(after, before)
    kept = set(matches.values())
    yield from ((old, None) for old in before if old not in kept)
    for new in after:
        old = matches.get(new)
        if old is new:
            continue
        if old and old.members and new.members:
            if text_of(old.above + old.code) != text_of(new.above + new.code):
                yield old, new
            if old.text != new.text:
                yield from differences(old.members, new.members)
        elif not old or text_of(old.lines) != text_of(new.lines):
            yield old, new


def moved(before: Sequence[Definition], after: Sequence[Definition], matches: Matches) -> set[Definition]:
    """The fewest of `after`'s members whose moves explain its order. `matches` leads from `after` to `before`."""
    position = {member: index for index, member in enumerate(before)}
    common = [member for member in after if member in matches]
    # The longest run that is in the same order in both. `ends[n]` ends the best run of n + 1 members so far.
    ends: list[Definition] = []
    previous: dict[Definition, Definition | None] = {}
    for member in common:
        length = bisect.bisect(ends, position[matches[member]], key=lambda end: position[matches[end]])
        previous[member] = ends[length - 1] if length else None
        ends[length : length + 1] = [member]
    result, last = set(common), ends[-1] if ends else None
    while last:
        result.remove(last)
        last = previous[last]
    return result


def key(definition: Definition) -> Hashable:
    """What a definition keeps through any edit. Only those with equal keys can match."""
    kind, node = definition.kind, definition.nodes[0] if definition.nodes else None
    if kind is Kind.CLAUSE:
        return kind, "if" if definition.header[0] == "elif" else definition.header[0]
    if isinstance(node, FunctionNode):
        return kind, definition.owner, node.name, accessor(node)
    if kind in (Kind.CLASS, Kind.ASSIGNMENT):
        return kind, definition.name
    if kind is Kind.IMPORT:
        return kind, definition.imported[0].source, definition.imported[0].name == "*"
    match node:
        case ast.Expr(ast.Call(subject)) | ast.Assign([subject, *_]) | ast.AugAssign(subject):
            return kind, type(node).__name__, canonical(subject)
    return kind, type(node).__name__


def is_variant(definition: Definition) -> bool:
    """Whether it is a function that is meant to stand beside namesakes, such as an overload or a dispatch handler."""
    node = definition.function
    return node is not None and (
        node.name == "_"
        or bool(re.search(r"overload|register|(?<!single)dispatch|multimethod", canonical(*node.decorator_list)))
    )


def shares_its_name(definition: Definition) -> bool:
    """Whether it adds to a namesake rather than hiding it: a variant, or a property's setter or deleter."""
    return is_variant(definition) or bool(definition.function and accessor(definition.function))


def _same_lines(one: Definition, other: Definition) -> bool:
    return one is other or (one.kind is other.kind and one.code == other.code and one.body == other.body)


def _functions_with_own_name(block: Sequence[Definition]) -> set[Definition]:
    """Those that share their name with no other, so that it says which they are, whatever their decorators."""
    names = {member: member.function.name for member in block if member.function}
    counts = Counter(names.values())
    return {member for member, name in names.items() if counts[name] == 1 and name != "_"}


def _match_namesakes(ones: list[Definition], others: list[Definition], related: bool) -> Matches:
    """The surest evidence is used first, so that a new namesake cannot take the place of one that is still there."""
    first = ones[0]
    has_name = first.kind in (Kind.FUNCTION, Kind.CLASS, Kind.ASSIGNMENT, Kind.DOCSTRING) and first.bound != {"_"}
    only_pair = len(ones) == len(others) == 1
    if only_pair and has_name and not (is_variant(first) or is_variant(others[0])):
        return {first: others[0]}
    matches: Matches = {}

    def match_by(feature: Callable[[Definition], Hashable], choose: Callable[..., Matches]) -> None:
        """`feature` gives None for a definition that it cannot tell."""
        groups: dict[Hashable, tuple[list[Definition], list[Definition]]] = defaultdict(lambda: ([], []))
        taken = (set(matches), set(matches.values()))
        for side, members in enumerate((ones, others)):
            for member in members:
                if member not in taken[side] and (value := feature(member)) is not None:
                    groups[value][side].append(member)
        for left, right in groups.values():
            matches.update(choose(left, right))

    match_by(lambda member: member.text, _in_order)
    match_by(lambda member: member.syntax or None, _in_order)
    if first.kind is Kind.FUNCTION:
        match_by(_signature, _most_alike)
        match_by(dispatches_on, _most_alike)
        match_by(lambda member: None if is_variant(member) else True, _most_alike)
    elif first.kind is Kind.IMPORT:
        match_by(lambda _: True, _sharing_a_name)
        match_by(lambda member: True if member.imported[0].source else None, _in_order)
    elif first.kind is Kind.CLAUSE or has_name:
        match_by(lambda member: canonical(*member.header[1:]), _most_alike)
        match_by(lambda _: True, _most_alike)
    else:
        match_by(_condition, _most_alike)
        if related:
            match_by(lambda _: True, lambda left, right: _most_alike(left, right, at_least=0.5))
    return matches


def _signature(definition: Definition) -> str:
    node = definition.function
    assert node is not None
    return canonical(*node.decorator_list, node.args)


def dispatches_on(definition: Definition) -> str | None:
    """The decorators and the parameters' types, which stay when a parameter is renamed or gets a default."""
    node = definition.function
    assert node is not None
    types = [argument.annotation for argument in (*node.args.posonlyargs, *node.args.args) if argument.annotation]
    for decorator in node.decorator_list:
        if isinstance(decorator, ast.Attribute) and decorator.attr == "register":
            types = types[:1]  # `singledispatch` looks at the first alone
        elif isinstance(decorator, ast.Call) and decorator.args:
            types = []  # the decorator itself says what the function is for
    return canonical(*node.decorator_list, *types) if node.decorator_list else None


def _condition(definition: Definition) -> str | None:
    node = definition.nodes[0] if definition.nodes else None
    return canonical(node.test) if isinstance(node, ast.If) else None


def _in_order(ones: list[Definition], others: list[Definition]) -> Matches:
    return dict(zip(ones, others, strict=False))


def _sharing_a_name(ones: list[Definition], others: list[Definition]) -> Matches:
    return _best(ones, others, lambda one, other: len(set(one.imported) & set(other.imported)), at_least=1)


def _most_alike(ones: list[Definition], others: list[Definition], at_least: float = 0) -> Matches:
    if len(ones) * len(others) > _MAX_COMPARISONS or (len(ones) == len(others) == 1 and not at_least):
        return _in_order(ones, others)
    words = {member: re.findall(r"\w+|\S", member.text) for member in (*ones, *others)}

    def likeness(one: Definition, other: Definition) -> float:
        shared_words = difflib.SequenceMatcher(None, words[one], words[other]).quick_ratio()
        return shared_words + bool(one.members and one.bound & other.bound)

    return _best(ones, others, likeness, at_least)


def _best(
    ones: list[Definition], others: list[Definition], score: Callable[[Definition, Definition], float], at_least: float
) -> Matches:
    """The pairs with the highest scores; among equals, those nearest in position."""
    scored = [(-score(one, other), abs(i - j), i, j) for i, one in enumerate(ones) for j, other in enumerate(others)]
    matches: Matches = {}
    for negative_score, _, i, j in sorted(scored):
        if -negative_score >= at_least and ones[i] not in matches and others[j] not in matches.values():
            matches[ones[i]] = others[j]
    return matches
