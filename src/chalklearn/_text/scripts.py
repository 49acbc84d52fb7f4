"""What tokenising needs to know of the world's scripts."""

UNSPACED = (
    "\u0e00-\u0eff"  # Thai, Lao
    "\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f"  # Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u1950-\u19df\u1a20-\u1aaf\uaa80-\uaadf"  # the Tai scripts
    "\u1b00-\u1b7f\ua980-\ua9df"  # Balinese, Javanese
    "\u3005-\u3007\u3040-\u312f\u31a0-\u31bf\u31f0-\u31ff"  # kana, Bopomofo
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "\ua000-\ua48f"  # Yi
)
"""The scripts that put no spaces between words, as ranges for a pattern's character class."""

_RANGES = [(UNSPACED[i], UNSPACED[i + 2]) for i in range(0, len(UNSPACED), 3)][::-1]


def is_unspaced(character: str) -> bool:
    return any(first <= character <= last for first, last in _RANGES)
