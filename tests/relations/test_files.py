"""Files of relationships, as people and spreadsheets save them."""

import json
import unicodedata

import pytest

from sayso.base.errors import InputError
from sayso.relations.files import read_relationships
from tests.relations.support import row

HEAD = "user,relation,object\n"
BODY = "user:김민아,account,employee:007\norg:eng,parent,org:웹팀\n"
CLEAN = HEAD + BODY
ROWS = [row("user:김민아 account employee:007"), row("org:eng parent org:웹팀")]
ENTRIES = [{"user": r.user, "relation": r.relation, "object": r.object} for r in ROWS]
SPLIT = "user_type,user_id,user_relation,relation,object_type,object_id\n"

SAME = {
    "clean.csv": CLEAN,
    "excel.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "decomposed.csv": unicodedata.normalize("NFD", CLEAN),
    "semicolons.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs.txt": CLEAN.replace(",", "\t"),
    "header.csv": " User , RELATION,Object\u00a0\n" + BODY,
    "spaces.csv": CLEAN.replace(",", " , "),
    "quoted.csv": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "blank-rows.csv": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "empty-columns.csv": CLEAN.replace("\n", ",,\n"),
    "title.csv": '조직도; 2026,,\n"Exported: 09:30, by user"\n,,\n' + CLEAN,
    "comments.csv": f"# user:a,head,org:b\n{HEAD}#user:c,head,org:d\n{BODY}",
    "joined.csv": CLEAN.replace("007\n", f"007\n\ufeff{HEAD}"),
    "numbered.csv": f",{HEAD}" + "".join(f"7,{line}\n" for line in BODY.split()),
    "reordered.csv": "object,user,relation\n"
    + "".join(f"{each.object},{each.user},{each.relation}\n" for each in ROWS),
    "openfga.csv": f"{SPLIT}user,김민아,,account,employee,007\norg,eng,,parent,org,웹팀\n",
    "list.json": json.dumps(ENTRIES),
    "named.json": json.dumps({"relationships": ENTRIES}),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, ENTRIES)),
    "list.yaml": "".join(f"- {json.dumps(each, ensure_ascii=False)}\n" for each in ENTRIES),
    "words.yml": "tuples:\n" + "".join(f"  - {each}\n" for each in ROWS),
}

# The text, the line, and a part of the message.
REFUSED = {
    "no-header.csv": (BODY, 1, "no header above it"),
    "data-above-header.csv": (f"Title\nuser:a,head,org:b\n{CLEAN}", 2, "no header above it"),
    "empty.csv": ("", 0, "no header row"),
    "other-names.csv": (f"Title\nwho,relation,object\n{BODY}", 2, "no column `user`"),
    "twice.csv": (f"user,relation,object,User\n{BODY}", 1, "two `user` columns"),
    "misspelt.csv": (f"user,relation,object,conditon\n{BODY}", 1, "looks as if it limits"),
    "ends.csv": (f"user,relation,object,End date\n{BODY}", 1, "looks as if it limits"),
    "short.csv": (f"{CLEAN}\nuser:a,head\n", 5, "no `object`"),
    "merged-cells.csv": (f"{CLEAN},head,org:b\n", 4, "no `user`"),
    "comma.csv": (f"{CLEAN}user:a,head,org:Sales, East\n", 4, "`East` is in column 4"),
    "quote.csv": (f'user,relation,object,note\nuser:a,head,org:b,"x\n{BODY}', 2, "not valid CSV"),
    "long-cell.csv": (f"{HEAD}user:{'a' * 200_000},head,org:b\n", 2, "not valid CSV"),
    "formula.csv": (f"{CLEAN}#N/A,,\n", 4, "no `relation`"),
    "rounded.csv": (f"{SPLIT}user,a,,account,employee,1.23457E+11\n", 2, "has reformatted"),
    "context.csv": ("user,relation,object,context\nuser:a,head,org:b,[1]", 2, "not a mapping"),
    "book.xlsx": ("PK", 0, "save the sheet as CSV"),
    "expires.json": (json.dumps([ENTRIES[0], ENTRIES[1] | {"expires": 1}]), 0, "entry 2: `expi"),
    "mapping.json": ("{}", 0, "no list"),
    "cut.jsonl": (json.dumps(ENTRIES[0]) + '\n{"user": "us', 2, "not valid JSON"),
    "number.yaml": ("- user:a head org:b\n- {user: 7, relation: a, object: b}", 2, "not text"),
    "words.yaml": ("- user:a head", 1, "not a relationship"),
}


def read(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_relationships(str(folder / name))


@pytest.mark.parametrize("name", SAME)
def test_reads_like_the_clean_file(tmp_path, name):
    assert [each for _, each in read(tmp_path, name, SAME[name])] == ROWS


@pytest.mark.parametrize("name", REFUSED)
def test_an_ambiguous_file_gets_its_line_and_cause(tmp_path, name):
    text, line, cause = REFUSED[name]
    with pytest.raises(InputError) as caught:
        read(tmp_path, name, text)
    assert (caught.value.file, caught.value.line) == (str(tmp_path / name), line)
    assert cause in str(caught.value)


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_other_encodings_are_not_guessed(tmp_path, encoding):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(tmp_path, "rows.csv", CLEAN.encode(encoding))


def test_other_columns_are_named_and_passed_over(tmp_path, caplog):
    text = 'user,relation,object,Note\nuser:a,head,org:b,"two\nlines"\nuser:c,head,org:d\n'
    found = read(tmp_path, "rows.csv", text)
    assert found == [(2, row("user:a head org:b")), (4, row("user:c head org:d"))]
    assert "not read: `Note`" in caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'user,relation,object,condition,context\nt:a#m,r,d:1,low,"{""max"": 3}"'),
        (
            "b.csv",
            SPLIT.replace("\n", ",condition_name,condition_context\n")
            + 't,a,m,r,d,1,low,"{""max"": 3}"',
        ),
        ("c.yaml", "- {user: t:a#m, relation: r, object: d:1, condition: low, context: {max: 3}}"),
        (
            "d.yaml",
            "- {user: t:a#m, relation: r, object: d:1, condition: {name: low, context: {max: 3}}}",
        ),
    ],
)
def test_conditions(tmp_path, name, text):
    assert read(tmp_path, name, text)[0][1] == row("t:a#m r d:1", "low", {"max": 3})
