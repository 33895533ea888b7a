"""Patterns of the wording that forms, publishers and translators put into a text."""

# Words that speak only of answering. With a negation, they say that there is no answer.
_OF_ANSWERING = (
    r"(?:an?|the|this|any|at|all|to|for|of|in|is|are|was|there|has|have|did|do|i|further|other|more"
    r"|else|really|particular|this time|the moment|guest|user|customer|reviewer|respondent|answers?"
    r"|answered|comments?|remarks?|review|text|opinion|idea|negatives?|positives?|pros|cons|say|add"
    r"|know|sure|prefer|rather|left|leave|write|written|stated|specified|asked|ascertained"
    # Alone, "No response" and "Not available" are complaints.
    r"|applicable|(?:response |feedback )?(?:given|provided|entered)|comments? available)"
)
_NEGATION = r"(?:no|not|none|nothing|nil|(?:do|did)n['’]?t)"
_MISSING = (
    r"refused|refusal|inapplicable|skipped|missing|system missing|unanswered|declined to answer"
    r"|n\.?a|dk|idk|rf|(?:type|enter|write) (?:your )?(?:comments?|answer|text|feedback) here"
    r"|keine? (?:angaben?|antwort|kommentar|ahnung)|weiß nicht|nichts|verweigert|k\. ?a"
    r"|sans (?:réponse|objet|opinion)|pas de (?:réponse|commentaires?)|(?:je )?ne sai[st] pas|rien"
    r"|ras|nsp|no (?:sabe|sé|contesta|responde|aplica)|sin (?:respuesta|comentarios?)|nada|ns|nc"
    r"|non so|nessun (?:commento|risposta)|niente|não sei|sem (?:resposta|comentários?)"
    r"|geen (?:antwoord|mening|commentaar)|weet (?:ik )?niet|n\.?v\.?t"
)
_NO_ANSWER = rf"(?:(?:{_OF_ANSWERING} )*{_NEGATION}(?: {_OF_ANSWERING})*|{_MISSING})"
# Such as "-9 Refused", "Don't know / No answer" and "No Negative".
NO_ANSWER = (
    rf"(?i:(?:[\[(]?-?\d{{1,4}}[\]).:]? ?[-=]? ?)?[\[(<]?{_NO_ANSWER}"
    rf"(?: ?[/,;] ?{_NO_ANSWER})*[\])>]?[.!]?)"
)

_TRANSLATED = (
    r"[(\[（](?=[^()\[\]\n]{0,40}(?:Google|DeepL|Bing|Microsoft|(?i:automati|machine)))"
    r"[^()\[\]\n]{0,30}(?i:translat|übersetz|tradu|tradott|vertaald|翻訳|翻译|翻譯|번역|перевед)"
    r"[^()\[\]\n]{0,30}[)\]）]"
)
_ORIGINAL = r"\n[(\[（](?i:original\w{0,4}|origineel|texte d'origine|原文|원문|оригинал)[)\]）]"
# A review that comes in two languages counts once, as its translation.
TRANSLATION = rf"{_TRANSLATED}|{_ORIGINAL}(?s:.*)"
MAY_BE_TRANSLATED = r"[(\[（][^\n]*(?:Google|DeepL|Bing|Microsoft|(?i-u:automati|machine))"

_YEAR = r"(?:19|20)\d\d"
_CLAIM = (
    rf"(?:(?:Crown )?Copyright:? ?)?(?:[©ⓒ]|\([Cc]\)(?= ?{_YEAR},? \p{{Lu}}))"
    rf"|Copyright:? (?={_YEAR}[,.]? (?:by |\p{{Lu}}))"
)
_OWNER = r"(?: ?(?:[\p{Lu}\d&(][^\s.]{0,30}|(?:and|by|of|the)\b)){1,8}+\.?"
# After the text, all that follows the claim. Before it, only the owner's name.
COPYRIGHT = (
    rf"(?<=[.!?)\"”] {{0,2}}|\n)(?:{_CLAIM})[^\n]{{0,300}}+(?=\s*\Z)"
    rf"|(?:{_CLAIM}){_OWNER}|All [Rr]ights [Rr]eserved\.?"
)
MAY_HAVE_COPYRIGHT = r"[©ⓒ]|Copyright|\([Cc]\) ?[12]|ights [Rr]eserved"
