"""The rows of chinese.bin: words for cutting Chinese text, and the characters of names."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from sources import Sources, faker

HAN = re.compile("[\u4e00-\u9fff]+")
LONGEST_WORD = 6
# The variants of `names::chinese::Class`.
ORDINARY, PERSON, FOREIGNER, PLACE, JAPANESE_SURNAME = range(5)
COMPOUND_SURNAMES = """
欧阳 司马 上官 诸葛 东方 皇甫 尉迟 公孙 慕容 长孙 宇文 司徒 司空 夏侯 令狐 端木 轩辕 南宫 西门
独孤 呼延 闻人 澹台 申屠 钟离 淳于 太史 拓跋 完颜 耶律 赫连 万俟 濮阳 爱新觉罗
"""
PLACE_ENDINGS = "省市县区镇乡村州府路街山河江湖海岛港湾寺庙宫殿门关桥站厂局国族人氏家军派式"


@dataclass(slots=True)
class Entry:
    """The fields of the Rust entry, in its order. A cost is -8 ln(share), or 0 for never."""

    word: int = 0
    kind: int = ORDINARY
    continues: int = 0
    surname: int = 0
    given: int = 0
    foreign_first: int = 0
    foreign_middle: int = 0
    foreign_last: int = 0
    simplified_low: int = 0
    simplified_high: int = 0


def build(sources: Sources) -> dict[str, Entry]:
    table: defaultdict[str, Entry] = defaultdict(Entry)
    dictionary = [row for row in sources.jieba() if HAN.fullmatch(row[0])]
    simplified = sources.simplified()
    add_name_characters(table, sources, dictionary)
    listed = {
        "".join(simplified.get(character, character) for character in form)
        for forms in sources.wikidata()
        for form in forms
        if HAN.fullmatch(form) and 2 <= len(form) <= LONGEST_WORD
    }
    foreign = add_foreign_characters(table, dictionary, listed)
    add_words(table, dictionary, foreign)
    for name in sorted(foreign & listed):
        if not table[name].word:
            table[name].word, table[name].kind = cost(1e-7), FOREIGNER
    for name in faker("person", "last_names")["ja_JP"]:
        entry = table["".join(simplified.get(character, character) for character in name)]
        if len(name) > 1 and (not entry.word or entry.word > cost(2e-6)):
            entry.word, entry.kind = cost(1e-6), JAPANESE_SURNAME
    for word in list(table):
        for end in range(1, len(word)):
            table[word[:end]].continues = 1
    for traditional, simple in simplified.items():
        if HAN.fullmatch(traditional + simple) and traditional != simple:
            entry = table[traditional]
            entry.simplified_high, entry.simplified_low = divmod(ord(simple), 256)
    return table


def cost(share: float) -> int:
    return max(1, min(255, round(-8 * math.log(share))))


def add_name_characters(
    table: defaultdict[str, Entry], sources: Sources, dictionary: list[tuple[str, int, str]]
) -> None:
    """Today's names, mixed with the dictionary's, which are of all ages."""
    surnames = dict.fromkeys(COMPOUND_SURNAMES.split(), 1e-4)
    surnames |= {name: max(share, 2e-5) for name, share in sources.chinese_surnames().items()}
    for name in faker("person", "last_names")["zh_CN"]:
        surnames.setdefault(name, 2e-5)
    for name, share in surnames.items():
        table[name].surname = cost(max(share, 2e-4) if len(name) > 1 else share)
    older = Counter(
        character
        for word, _, tag in dictionary
        if tag == "nr" and len(word) == 3 and surnames.get(word[0], 0) > 3e-3
        for character in word[1:]
    )
    shares = {character: 0.4 * count / older.total() for character, count in older.items()}
    for character, _, share in sources.chinese_given():
        shares[character] = shares.get(character, 0) + 0.6 * share
    for character, share in shares.items():
        table[character].given = cost(share)


def add_foreign_characters(
    table: defaultdict[str, Entry], dictionary: list[tuple[str, int, str]], listed: set[str]
) -> set[str]:
    """Foreign names are spelled by sound, with a few hundred characters. Returns such names."""
    seeds = [word for word, _, tag in dictionary if tag == "nrt" and len(word) > 2]
    counts = Counter(character for word in seeds for character in word)
    names = listed | {word for word, _, tag in dictionary if tag in ("nr", "nrt")}
    foreign = {
        name
        for name in names
        if len(name) > 1
        and min(counts[character] for character in name) >= (2 if name in listed else 4)
        and math.prod(counts[character] for character in name) ** (1 / len(name)) >= 14
    }
    for field, part in (
        ("foreign_first", slice(1)),
        ("foreign_middle", slice(1, -1)),
        ("foreign_last", slice(-1, None)),
    ):
        seen = Counter(character for name in foreign for character in name[part])
        for character in set("".join(foreign)):
            setattr(table[character], field, cost((seen[character] + 0.3) / seen.total()))
    return foreign


def add_words(
    table: defaultdict[str, Entry], dictionary: list[tuple[str, int, str]], foreign: set[str]
) -> None:
    """The dictionary's person tags were guessed by a program, so each is checked here."""
    total = sum(count for _, count, _ in dictionary)
    in_words: Counter[str] = Counter()
    for word, count, tag in dictionary:
        if not tag.startswith("nr"):
            in_words[word[0]] += count
    for word, count, tag in dictionary:
        kind = PLACE if tag in ("ns", "nt") else ORDINARY
        if tag.startswith("nr") and len(word) > 1:
            split = 2 if word[:2] in table and table[word[:2]].surname else 1
            surname = table[word[:split]].surname
            fits = 0 < len(word) - split < 3 and all(0 < table[c].given < 85 for c in word[split:])
            is_telling = math.exp(-surname / 8) > 8 * in_words[word[0]] / total
            if word[-1] in PLACE_ENDINGS and not (surname and fits and is_telling):
                kind = FOREIGNER if word in foreign and word[-1] == "门" else PLACE
            elif surname and fits and (is_telling or (len(word) > 2 and surname < 60)):
                kind = PERSON
            elif word in foreign:
                kind = FOREIGNER
            elif count < 10:
                continue
        is_kept = count > 3 or len(word) <= 2 or kind in (PLACE, FOREIGNER)
        if is_kept and len(word) <= LONGEST_WORD:
            table[word].word, table[word].kind = cost(count / total), kind
