"""Programs that pack and unpack files."""

import re

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import Found
from sayso.shell.handlers.overwrites import watch_output

_SUFFIXES = {"bzip2": ".bz2", "xz": ".xz", "zstd": ".zst", "lz4": ".lz4", "brotli": ".br"}
_TAR_VALUES = "fCbTXIKLNVgHF"


def compress(call: Call, args: Arguments) -> None:
    """gzip and its like replace each file with a packed or unpacked one."""
    prints = args.has("-c --stdout --to-stdout -l --list -t --test")
    unpacks = "un" in call.name or args.has("-d --decompress --uncompress")
    tree = args.has("-r --recursive")
    for word in args.operands:
        call.use_as("read", word, tree)
        if prints or word == "-":
            continue
        call.use(word, Access.WRITE, tree)
        if not isinstance(word, Found):
            suffix = (args.given("-S --suffix") or [_SUFFIXES.get(call.name, ".gz")])[-1]
            result = word.rpartition(".")[0] if unpacks else word + suffix
            call.use(result, Access.WRITE)
            if args.has("-f --force"):
                watch_output(call, result)


def tar(call: Call, args: Arguments) -> None:
    if args.words and re.fullmatch(r"[A-Za-z]+", args.words[0]):
        letters, *rest = args.words
        words = []
        for letter in letters:  # the old style: each letter takes its value from what follows
            words += [f"-{letter}", *([rest.pop(0)] if letter in _TAR_VALUES and rest else [])]
        call.run([call.words[0], *words, *rest], "plain", apart=True)
        return
    archives = [word for word in args.given("-f --file") if word != "-"]
    folders = ["."]
    for folder in args.given("-C --directory"):
        folders.append(folder if folder.startswith("/") else f"{folders[-1]}/{folder}")
    packs = args.has("-c -r -u -A --create --append --update --catenate --concatenate --delete")
    for archive in archives:
        call.use(archive, Access.WRITE if packs else Access.READ)
        if ":" in archive.partition("/")[0]:
            call.doubt("its archive is on another machine")
    if packs or args.has("-d --diff --compare"):
        for word in args.operands:
            for folder in [""] if word[:1] == "/" or len(folders) == 1 else folders:
                path = f"{folder}/{word}" if folder else word
                call.use(path, Access.DELETE if args.has("--remove-files") else Access.READ, True)
    elif args.has("-x --extract --get"):
        prints = args.has("-O --to-stdout")
        for folder in folders[1:] or folders:
            if not prints:
                call.use(folder, Access.WRITE, tree=True, some=True)
            for member in args.operands:
                _member(call, f"{folder}/{member}", prints, not args.has("-k --skip-old-files"))
        if not prints:
            call.at_least(Risk.WRITE, "it writes whatever files the archive holds")


def unzip(call: Call, args: Arguments) -> None:
    prints = args.has("-l -t -p -c -v -z -Z")
    folder = (args.given("-d") or ["."])[-1]
    for member in args.operands[1:]:
        _member(call, f"{folder}/{member}", prints, args.has("-o"))
    if not prints:
        call.at_least(Risk.WRITE, "it writes whatever files the archive holds")
        call.use(folder, Access.WRITE, tree=True, some=True)


def _member(call: Call, path: str, prints: bool, replaces: bool) -> None:
    call.use(path, Access.READ if prints else Access.WRITE)
    if replaces and not prints:
        watch_output(call, path)
