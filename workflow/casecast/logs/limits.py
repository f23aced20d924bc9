"""The largest inputs that are read. Past these, a file is damaged or misconfigured."""

NESTING = 100
"""Levels of XML elements."""
VALUE_LENGTH = 1_000_000
"""Characters in one value."""
RECORD_LENGTH = 8_000_000
"""Bytes in one XML tag or comment, or characters in one line of a table."""
COLUMNS = 2_000
CELLS = 400_000_000
"""Events times columns."""
WORKBOOK_CELLS = 100_000_000
"""From a sheet's first cell to its last, empty ones included."""
WORKBOOK_SPREAD = 50
"""Such cells for each filled one, once a sheet spans more than `ALWAYS_SPANNED`."""
ALWAYS_SPANNED = 5_000_000
ACTIVITIES = 5_000
UNPACKED_BYTES = 32 * 2**30
WHOLE_BYTES = 2 * 2**30
"""Unpacked bytes of a workbook or of JSON, which are held in memory whole."""
PACKING_RATIO = 400
"""Unpacked bytes for each packed one, once a file has grown past `ALWAYS_UNPACKED`."""
ALWAYS_UNPACKED = 64 * 2**20
