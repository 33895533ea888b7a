"""Strings that a page or a spreadsheet might take for something other than text."""

MARKUP = "</script><img src=x onerror=alert(1)>"
FORMULA = "=cmd()"
RICH_TEXT = "<r><t>plain</t></r>"
FILE_NAME = "<img src=x onerror=alert(2)>.csv"
PERSONAL = "Call 415-555-0132 or jo@example.com about order 4155550199 of 2024-03-12."
