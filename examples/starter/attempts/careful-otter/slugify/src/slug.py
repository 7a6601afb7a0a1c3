import re
import unicodedata

from vendor.letters import SPELLINGS


def slugify(title, max_length=60):
    """The title as lower-case ASCII words, joined by hyphens."""
    slug = "-".join(re.findall(r"[a-z0-9]+", _spell_out(title)))
    return _shorten(slug, max_length)


def _spell_out(title):
    text = title.lower().replace("&", " and ").replace("'", "")
    letters = unicodedata.normalize("NFD", text)
    return "".join(SPELLINGS.get(c, c) for c in letters if unicodedata.category(c) != "Mn")


def _shorten(slug, max_length):
    if len(slug) <= max_length:
        return slug
    whole_words, _, _ = slug[: max_length + 1].rpartition("-")
    return whole_words or slug[:max_length]
