import io
from xml.parsers import expat

import polars as pl
import pytest

from casecast.logs.formats import xml_text
from casecast.logs.formats.xml_elements import read_elements

BODY = """<!DOCTYPE log>\r\n<!-- <trace>\n<? --><x:log xmlns:x="x"\r> key="text" /> &lt;é
<?hint <event> <!-- ?><trace><![CDATA[ <event>\n<!-- ]] ]]><event
><string value='a "b" />' key = "é"/><string key="a&amp;b" value="&#10;&#x85;&amp;lt;\r\n\t."/>
<list keys="no" x:key="no" other=' key="no"'><int key='n' value="" ></int ></list>
</event><event/></trace><!----></x:log>\n<!-- <end> -->"""


def one_by_one(content):
    """The elements as expat's own handlers give them."""
    parser, rows, above = expat.ParserCreate(), [], []

    def start(tag, fields):
        above.append(tag)
        place = len(above), parser.CurrentLineNumber
        rows.append((tag.split(":")[-1], fields.get("key"), fields.get("value"), *place))

    parser.StartElementHandler, parser.EndElementHandler = start, lambda tag: above.pop()
    parser.Parse(content, True)
    return rows


@pytest.mark.parametrize(
    ("codec", "declared"),
    [
        ("utf-8", "UTF-8"),
        ("utf-8-sig", "UTF-8"),
        ("utf-16", "UTF-16"),
        ("utf-16-be", "UTF-16"),
        ("utf-16-le", "UTF-16"),
        ("cp1252", "windows-1252"),
    ],
)
def test_the_elements_are_those_of_an_xml_parser_wherever_chunks_end(monkeypatch, codec, declared):
    content = f'<?xml version="1.0" encoding="{declared}"?>{BODY}'.encode(codec)
    expected = one_by_one(content)
    assert len(expected) == 8
    for size in (*range(85, 185, 7), len(content)):
        monkeypatch.setattr(xml_text, "CHUNK_BYTES", size)
        assert pl.concat(read_elements(io.BytesIO(content))).rows() == expected
