import re
import unicodedata

from vendor.letters import SPELLINGS

_TABLE = str.maketrans({**SPELLINGS, "&": " and ", "'": ""})


def slugify(title, max_length=60):
    text = unicodedata.normalize("NFKD", title.lower().translate(_TABLE))
    text = "".join(char for char in text if not unicodedata.combining(char))
    words = re.findall(r"[a-z0-9]+", text)
    while len(words) > 1 and len("-".join(words)) > max_length:
        words.pop()
    return "-".join(words)[:max_length]
