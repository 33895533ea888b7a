"""Hiding what is not words. Every change keeps the text's length, so offsets stay true."""

import html
import re

import polars as pl

from topicmill.text.turns import blank_headings

# The tokeniser skips a soft hyphen, so it can pad a replacement inside a word.
_PADDING = "\u00ad"

_TAGS = "details|input|option|video|audio|td|th|table|hr|ol|dialog|iframe|button|select|textarea"
_HTML = (
    # A comment ends the search for another's end, so each character is passed once.
    r"<(?P<code>(?i:script|style|xml|ref))\b[^<>]{0,500}(?<!/)>"
    r"(?:[^<]++|<(?!/?(?i:script|style|xml|ref)\b)){0,20000}+</(?P=code)>"
    r"|<!--(?:[^<-]++|<(?!!--)|-(?!->)){0,20000}+-->"
    # Office's conditional comments, around text that other programs do show.
    r"|<!(?:--)?\[(?:if [^\]<>]{1,100}|endif)\](?:--)?>|<!-->|<!--(?=<!\[endif)"
    r"|<(?i:!DOCTYPE|\?xml)[^<>]{0,200}>|<!\[CDATA\["
    rf"|</?(?:[a-zA-Z][\w:-]{{0,30}}(?:\s[^<>=]{{0,100}}=[^<>]{{0,5000}}|\s?/)?"
    rf"|(?:{_TAGS})(?: [a-z]{{2,12}}){{1,3}})>"
)
_WIKI = (
    # Markdown, Jira and Confluence
    r"\]\([^\s()]{1,2000}\)|(?<=```)[a-z][a-z0-9+#-]{0,15}(?=\n)"
    r"|\{(?:color|noformat|code|quote|panel|anchor|expand|toc|info|note|warning|tip|status)"
    r"(?::[^{}\n]{0,200})?\}|\[[~^][^\[\]\n]{1,200}\]|(?m:^(?:h[1-6]|bq)\. )"
    r"|\|smart-(?:link|card)\]"
    r"|![^\s!|][^!|\n]{0,200}\.(?i:png|jpe?g|gif|svg|bmp|webp|mp4|mov|pdf)(?:\|[^!\n]{0,200})?!"
    # MediaWiki and forums
    r"|\{\{(?=[^{}|]{1,80}\||citation needed)(?:[^{}]++|\{\{[^{}]{0,2000}+\}\}){0,200}+\}\}"
    r"|(?m:^\{\|[^\n]{0,500})"
    r"|\[\[(?:(?:File|Image|Category):[^\[\]\n]{1,500}\]\]|[^\[\]|\n]{1,200}\|)"
    r"|\[/?(?i:quote|url|img|color|size|font|code|list|spoiler|center)(?:=[^\[\]\n]{0,500})?\]"
)
_CHAT = (
    # Slack's mentions, links and emoji
    r"<@\w{1,30}(?:\|[^<>\n]{0,80})?>(?: has (?:joined|left) the (?:channel|group))?"
    r"|<(?:#C\w{1,30}|![a-z]{1,12}(?:\^\w{1,30})?)(?:\|[^<>\n]{0,80})?>"
    r"|<(?:https?|mailto):[^\s<>|]{1,2000}\||(?<![\w/]):[a-z][a-z0-9_+-]{1,40}:(?![\w/])"
    # The time and the sender that start each line of an exported chat
    r"|(?m:^\u200e?\[?\d{1,4}[-/.]\d\d?[-/.]\d{2,4},? \d\d?[:.]\d\d(?:[:.]\d\d)?"
    r"(?:\s?(?i:[ap]\.?\s?m\.?))?(?:\]| -) [^:\n]{1,60}:(?= |$))"
    r"|<(?:Media omitted|This message was edited|attached: [^<>\n]{1,200})>"
    r"|\u200e(?:image|video|audio|sticker|GIF|document) omitted"
)
# Each repeat is bounded or cannot restart, so that no text takes more than linear time.
_MARKUP = re.compile(
    r"(?P<entity>&(?:amp;)?(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,10});)"
    r"|(?P<hyphen>(?<=[^\W\d_])(?:-\n|\u00ad\s)(?!(?:and|or|und|oder|als|sowie|bzw)\b)(?=[a-zß-ÿа-я]))"
    # Looking ahead spares most characters all these alternatives.
    rf"|(?:(?=[<\[\]{{|!:\u200e])|(?<![^\n`]))(?:{_CHAT}|{_HTML}|{_WIKI})|\x1b\[[0-9;]{{0,20}}m"
    # An emoji that an exporting script wrote as Python's escape.
    r"|\\U000[0-9a-f]{5}"
    r"|(?<![a-zA-Z0-9])(?:(?i:https?|ftp)://|(?i:www)\.)[^\s<>\"\u3000-\u9fff\uff00-\uffef]+"
    r"|(?<![a-zA-Z0-9_.+-])[a-zA-Z0-9_.+-]{1,64}@[a-zA-Z0-9-]{1,63}(?:\.[a-zA-Z0-9-]{1,63})+"
)
_MAY_HAVE_MARKUP = (
    r"&[#a-zA-Z]+[0-9a-fA-F]*;|-\n|\u00ad\s|<[a-zA-Z/!#?]|\]\(|://|(?i:www)\.|[@\x1b{\u200e]|```"
    r"|\[(?:[~^\[/]|(?i:quote|url|img|color|size|font|code|list|spoiler|center))|\|smart-"
    r"|(?m:^(?:h[1-6]|bq)\. )|:[a-z][a-z0-9_+-]+:|[0-9][:.][0-9][0-9][^\n]{0,12}(?:\]| -) "
    r"|\.(?i:png|jpe?g|gif|svg|bmp|webp|mp4|mov|pdf)[|!]|\\U000"
)


def hide_markup(texts: pl.Series) -> pl.Series:
    """Blank markup, addresses and speakers, decode entities, and rejoin hyphenated words."""
    texts = blank_headings(texts)[0]
    marked = texts.str.contains(_MAY_HAVE_MARKUP).arg_true()
    if marked.is_empty():
        return texts
    return texts.clone().scatter(marked, [_MARKUP.sub(_hide, text) for text in texts[marked]])


def _hide(match: re.Match[str]) -> str:
    found = match[0]
    if match["hyphen"]:
        return _PADDING * len(found)
    if match["entity"]:
        return html.unescape(html.unescape(found)).ljust(len(found), _PADDING)
    return " " * len(found)
