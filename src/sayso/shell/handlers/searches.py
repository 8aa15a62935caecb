"""find, fd and xargs, which hand paths to other programs."""

import re

from sayso.base.terms import Access
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.below_folders import follow_links
from sayso.shell.evaluate.call import Call, Inner
from sayso.shell.evaluate.values import NUMBER, UNKNOWN, Found, Sieve, is_ending, is_known

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_BY_NAME = ("-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename")
_ACTS = (*_RUNS, "-print", "-print0", "-delete", "-rm")
_FIND_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")
_PRUNES = ["-prune", "-o"]
_FIND_COMPARES = re.compile(r"-([ac]?newer|newer[aBcm][aBcm]|samefile)")
_FIND_VALUES = re.compile(
    r"-(i?l?name|i?path|i?wholename|i?regex|regextype|x?type|size|perm|user|group|[ug]id|links"
    r"|(max|min)depth|[acmB](time|min)|used|inum|fstype|printf|newer.t|context)"
)


def xargs(call: Call, args: Arguments) -> None:
    command = args.command or ["echo"]
    items = _items(call, args)
    placeholders = args.given("-I -J -i --replace") or (["{}"] if args.has("-i --replace") else [])
    if not placeholders:
        call.inner.append(Inner([*command, *items], "plain", UNKNOWN, call.folder, True))
        return
    for item in items[:1] if UNKNOWN in items[0] else [UNKNOWN] if len(items) > 1 else items:
        words = [_filled(word, placeholders[-1], item) for word in command]
        call.inner.append(Inner(words, "plain", UNKNOWN, call.folder, True))
    if len(items) > 1 and is_known(items[0]):
        call.inner.append(Inner([*command, *items], "plain", UNKNOWN, call.folder, True))


def _items(call: Call, args: Arguments) -> list[str]:
    stdin = call.stdin
    if stdin is None or args.has("-a --arg-file"):
        return [UNKNOWN, UNKNOWN]
    if isinstance(stdin, Found) and args.given("-d --delimiter") in ([], ["\\n"], ["\n"]):
        return [stdin, stdin]  # twice: the second operand of some programs is written
    if stdin == NUMBER and not args.has("-d --delimiter"):
        return [NUMBER, NUMBER]
    if is_known(stdin) and not re.search(r"""['"\\]""", stdin) and not args.has("-d -0 --null -E"):
        split = args.has("-n -L -l -s --max-args --max-lines") and len(stdin.split()) > 1
        return [*stdin.split(), UNKNOWN] if split else stdin.split() or [""]
    return [UNKNOWN, UNKNOWN]


def _filled(word: str, placeholder: str, item: str) -> str:
    if word == placeholder:
        return item
    return word.replace(placeholder, UNKNOWN if isinstance(item, Found) else item)


def find(call: Call, args: Arguments) -> None:
    words = args.words
    start = 0
    while start < len(words) and re.fullmatch(r"-[HLPEXdsx]+|-O\d|--", words[start]):
        start += 1
    end = start
    while end < len(words) and not words[end].startswith(("-", "(", "!")):
        end += 1
    roots = words[start:end] or ["."]
    for root in roots:
        call.use(root, Access.LIST, tree=True)
    tests, commands = _find_expression(call, words[end:])
    found = call.found_under(roots, _find_names(tests), _find_sieve(tests))
    actions = {word for word, _ in tests}
    if "-follow" in actions or any("L" in word for word in words[:start]):
        follow_links(call)
    if not actions.isdisjoint(("-delete", "-rm")):  # bfs, which often stands in for find
        call.use(found, Access.DELETE)
    if not commands and actions.isdisjoint(("-printf", "-ls")):
        call.output = found
    for action, command in commands:
        items = [found] * (2 if command[-1:] == ["+"] else 1)
        filled = [
            x for w in command[:-1] for x in (items if w == "{}" else [_filled(w, "{}", found)])
        ]
        if action.endswith("dir") and any(".." in word for word in command):
            call.doubt("it reaches above folders that are not known until it runs")
        for folder in map(call.path, roots) if action.endswith("dir") else [call.folder]:
            call.inner.append(Inner(filled, "plain", UNKNOWN, folder, True))


def _find_expression(
    call: Call, words: list[str]
) -> tuple[list[tuple[str, str]], list[tuple[str, list[str]]]]:
    """Its tests with their values, and the commands that it runs with their terminators."""
    tests: list[tuple[str, str]] = []
    commands = []
    rest = iter(words)
    for word in rest:
        value = ""
        if word in _RUNS:
            command: list[str] = []
            for each in rest:
                command.append(each)
                if each == ";" or command[-2:] == ["{}", "+"]:
                    break
                if each.startswith(UNKNOWN):
                    call.doubt("one of its arguments is not known until it runs")
            else:
                command.append(";")
            commands.append((word, command))
        elif word in _FIND_WRITES:
            call.use(next(rest, ""), Access.WRITE)
        elif _FIND_COMPARES.fullmatch(word):
            call.use(next(rest, ""), Access.LIST)
        elif _FIND_VALUES.fullmatch(word):
            value = next(rest, "")
        elif UNKNOWN in word or word in ("-files0-from", "-f"):
            call.doubt("one of its arguments is not known until it runs")
        tests.append((word, value))
    return tests, commands


def _find_names(tests: list[tuple[str, str]]) -> tuple[str, ...]:
    names = []
    words = [word for word, _ in tests]
    negations = 0
    for index, (word, value) in enumerate(tests):
        negated, negations = negations % 2, negations + 1 if word in ("!", "-not") else 0
        if negated or words[index + 1 : index + 3] == _PRUNES:
            continue
        if word in _BY_NAME:
            names.append(value)
        elif word in ("-regex", "-iregex"):
            names.append(glob_of_regex(value))
    return tuple(names)


def _find_sieve(tests: list[tuple[str, str]]) -> Sieve:
    """It is narrowed by name only if every alternative tests the name before it acts."""
    words = [word for word, _ in tests]
    acts = [at for at, word in enumerate(words) if word in _ACTS]
    pruned = [at + 2 for at in range(acts[0] if acts else 0) if words[at : at + 2] == _PRUNES]
    start = max((at for at in pruned if words[:at].count("(") == words[:at].count(")")), default=0)
    alternatives: list[dict[str, str]] = [{}]
    acted = False
    for before, (word, value) in zip(["", *words][start:], tests[start:], strict=False):
        if word in ("-o", "-or", ","):
            alternatives.append({})
            acted = False
        elif before in ("!", "-not"):
            if word == "(":
                return Sieve(folders=True)
        elif not (acted := acted or word in _ACTS):
            alternatives[-1][word.replace("-iname", "-name")] = value
    names = tuple(each.get("-name", "") for each in alternatives)
    named = all(name and is_known(name) for name in names)
    files = all(
        each.get("-type") == "f" or is_ending(each.get("-name", "")) for each in alternatives
    )
    return Sieve(names if named else (), others=not named, folders=not files, strict=named)


def glob_of_regex(regex: str) -> str:
    """Roughly the names that it picks, enough to see whether it is after a secret."""
    text = re.sub(r"(?<!\\)\.[*+]", "*", regex).strip("^$")
    text = re.sub(r"(?<=\w)\.(?=\w)", "?", text).replace("\\", "")
    return re.sub(r"\(([^()]*)\)", lambda group: "{" + group[1].replace("|", ",") + "}", text)


def fd(call: Call, args: Arguments) -> None:
    words = args.words
    runs = (i for i, w in enumerate(words) if re.match(r"-[a-zA-Z]*[xX]|--exec(?!u)", w))
    at = next(runs, len(words))
    operands = [word for word, i in zip(args.operands, args.positions, strict=True) if i < at]
    roots = operands[1:] + args.given("--search-path") or ["."]
    for root in roots + [word for word in operands[:1] if 0 in args.loose]:
        call.use(root, Access.LIST, tree=True)
    if args.has("-L --follow"):
        follow_links(call)
    names = [f"*{glob_of_regex(pattern)}*" for pattern in operands[:1] if pattern != "."]
    endings = tuple(f"*.{extension}" for extension in args.given("-e --extension"))
    unrestricted = args.has("-u --unrestricted")
    sieve = Sieve(
        endings,
        others=not endings,
        strict=bool(endings),
        hidden=unrestricted or args.has("-H --hidden"),
        ignored=unrestricted or any(re.match(r"-I|--no-ignore", name) for name in args.names),
        folders=not endings and args.given("-t --type") not in (["f"], ["file"]),
    )
    found = call.found_under(roots, (*names, *endings), sieve)
    if at == len(words):
        call.output = UNKNOWN if args.has("--format -l --list-details") else found
        return
    command = [re.sub(r"\{[/.]+\}", UNKNOWN, word) for word in words[at + 1 :]]
    if not re.fullmatch(r"-[a-zA-Z]*[xX]|--exec(-batch)?", words[at]) or ";" in command:
        call.doubt("the command that it runs could not be worked out")
    command = (
        [_filled(word, "{}", found) for word in command] if "{}" in command else [*command, found]
    )
    call.inner.append(Inner(command, "plain", UNKNOWN, call.folder, True))
