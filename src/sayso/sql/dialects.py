"""How each database spells and compares names."""

import string
import unicodedata

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_DEFAULT_SCHEMA = {"sqlite": "main", "postgres": "public"}


def name_of(dialect: str, text: str, quoted: bool) -> str:
    """A table's, a schema's or an alias's name, in the one form in which it is compared."""
    exact = dialect == "mysql" or (dialect == "postgres" and quoted)
    return text if exact else text.translate(_ASCII_LOWER)


def column_of(dialect: str, text: str, quoted: bool) -> str:
    if dialect != "mysql":
        return name_of(dialect, text, quoted)
    letters = unicodedata.normalize("NFD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def table_of(dialect: str, names: list[str]) -> str:
    """`public.staff` is `staff`. A table of any other schema keeps its prefix."""
    default = len(names) == 2 and names[0] == _DEFAULT_SCHEMA.get(dialect)
    return ".".join(names[default:])
