from importlib.resources import files


def test_every_style_sheet_is_linked():
    web = files("sayso.server.web")
    page = (web / "templates" / "base.html").read_text()
    sheets = [each.name for each in (web / "static").iterdir() if each.name.endswith(".css")]
    assert sheets and [name for name in sheets if f'"/static/{name}"' not in page] == []
