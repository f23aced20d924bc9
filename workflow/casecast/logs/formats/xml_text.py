"""The text of an XML file, as far as expat finds it well formed."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO
from xml.parsers import expat

from casecast.errors import CasecastError
from casecast.logs import limits

CHUNK_BYTES = 2**21


def checked_text(stream: BinaryIO) -> Iterator[str]:
    """The file in parts that cut no tag, comment or CDATA, with each line break as a newline."""
    try:
        yield from _Checker().parts(stream)
    except expat.ExpatError as error:
        raise CasecastError(
            f"The XML is broken at line {error.lineno}, column {error.offset + 1}: "
            f"{expat.ErrorString(error.code)}. Check that the file is in the encoding that "
            "its first line declares, or export it again."
        ) from None
    except CasecastError:
        raise
    except (LookupError, ValueError) as error:
        raise CasecastError(
            f"Its declared encoding cannot be read ({error}). Export it as UTF-8."
        ) from None


def fault(line: int, cause: str) -> CasecastError:
    return CasecastError(f"At line {line} {cause}. Export the log again as XES or CSV.")


class _Checker:
    """Expat without handlers for elements, so that it runs at the speed of C."""

    def __init__(self) -> None:
        self.declared_encoding: str | None = None
        self.cdata_start: int | None = None
        self.parser = expat.ParserCreate()
        self.parser.XmlDeclHandler = self.declare
        self.parser.StartDoctypeDeclHandler = self.refuse_definitions
        self.parser.StartCdataSectionHandler = self.open_cdata
        self.parser.EndCdataSectionHandler = self.close_cdata

    def parts(self, stream: BinaryIO) -> Iterator[str]:
        decoder, held, given = None, b"", 0
        while chunk := stream.read(CHUNK_BYTES):
            self.parser.Parse(chunk)
            decoder = decoder or _decoder(_encoding(chunk, self.declared_encoding))
            # Between calls, expat stands at the first token that it has not seen whole, or at -1.
            whole = max(0, (self.cdata_start or self.parser.CurrentByteIndex) - given)
            held += chunk
            yield decoder.decode(held[:whole])
            held, given = held[whole:], given + whole
            if len(held) > limits.RECORD_LENGTH:
                cause = f"a tag is longer than {limits.RECORD_LENGTH:,} bytes, the limit"
                raise fault(self.parser.CurrentLineNumber, cause)
        self.finish()
        if decoder and held:
            yield decoder.decode(held)

    def finish(self) -> None:
        try:
            self.parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise CasecastError(
                f"The file ends early, at line {error.lineno}. Download or export it again."
            ) from None

    def declare(self, version: str, encoding: str | None, standalone: int) -> None:
        self.declared_encoding = encoding

    def open_cdata(self) -> None:
        self.cdata_start = self.parser.CurrentByteIndex

    def close_cdata(self) -> None:
        self.cdata_start = None

    def refuse_definitions(
        self, name: str, system: str | None, public: str | None, has_definitions: int
    ) -> None:
        # Entities can be declared nowhere else, so none is ever expanded or fetched.
        if system is not None or has_definitions:
            cause = "there is a DOCTYPE, which may define entities and is not read"
            raise fault(self.parser.CurrentLineNumber, cause)


def _decoder(encoding: str) -> io.IncrementalNewlineDecoder:
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)


def _encoding(start: bytes, declared: str | None) -> str:
    """The encoding that expat has used, by appendix F of XML 1.0. Expat does not tell."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if 0 in start[:2]:
        return "utf-16-le" if start[0] else "utf-16-be"
    return declared or "utf-8"
