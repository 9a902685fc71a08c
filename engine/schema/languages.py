"""The languages that Whisper can name, by their ISO 639 codes."""

import re

UNKNOWN_LANGUAGE = "und"
"""A person's word that the language is not known, or is none of these."""

_TABLE = """
af Afrikaans, sq Albanian, am Amharic, ar Arabic, hy Armenian, as Assamese, az Azerbaijani, ba Bashkir, eu Basque,
be Belarusian, bn Bengali, bs Bosnian, br Breton, bg Bulgarian, my Burmese, yue Cantonese, ca Catalan, zh Chinese,
hr Croatian, cs Czech, da Danish, nl Dutch, en English, et Estonian, fo Faroese, fi Finnish, fr French, gl Galician,
ka Georgian, de German, el Greek, gu Gujarati, ht Haitian Creole, ha Hausa, haw Hawaiian, he Hebrew, hi Hindi,
hu Hungarian, is Icelandic, id Indonesian, it Italian, ja Japanese, jv Javanese, kn Kannada, kk Kazakh, km Khmer,
ko Korean, lo Lao, la Latin, lv Latvian, ln Lingala, lt Lithuanian, lb Luxembourgish, mk Macedonian, mg Malagasy,
ms Malay, ml Malayalam, mt Maltese, mi Maori, mr Marathi, mn Mongolian, ne Nepali, no Norwegian, nn Nynorsk, oc Occitan,
ps Pashto, fa Persian, pl Polish, pt Portuguese, pa Punjabi, ro Romanian, ru Russian, sa Sanskrit, sr Serbian, sn Shona,
sd Sindhi, si Sinhala, sk Slovak, sl Slovenian, so Somali, es Spanish, su Sundanese, sw Swahili, sv Swedish, tl Tagalog,
tg Tajik, ta Tamil, tt Tatar, te Telugu, th Thai, bo Tibetan, tr Turkish, tk Turkmen, uk Ukrainian, ur Urdu, uz Uzbek,
vi Vietnamese, cy Welsh, yi Yiddish, yo Yoruba
"""
LANGUAGES: dict[str, str] = dict(entry.strip().split(" ", 1) for entry in _TABLE.split(","))
"""Names by code, in the order of the names."""

_CODES = {spelling.casefold(): code for code, name in LANGUAGES.items() for spelling in (code, name)}


def language_name(code: str) -> str:
    return LANGUAGES.get(code, "Not known" if code == UNKNOWN_LANGUAGE else code)


def language_codes(text: str) -> tuple[str, ...]:
    """From codes or English names, with commas between. Raises `ValueError`, which names one that is not known."""
    codes = []
    for item in filter(None, map(str.strip, re.split("[,;]", text))):
        for spelling in [item] if item.casefold() in _CODES else item.split():
            if spelling.casefold() not in _CODES:
                raise ValueError(f"{item} is not a language that Whisper knows")
            codes.append(_CODES[spelling.casefold()])
    return tuple(dict.fromkeys(codes))
