"""The text that the model is trained on: labelled corpora, filled templates and source code."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from fillers import CLOSE, OPEN, Fillers, mark
from sources import Sources
from words import VOCABULARY, Entry, key

TEMPLATES = Path(__file__).parent / "templates"
# For each corpus: how often a sentence is used as it stands, and how often with other names.
CORPORA = {
    "en-wikigold": (3, 6),
    "en-wnut": (4, 6),
    "es-echr": (2, 3),
    "fr-echr": (3, 6),
    "fr-europeana": (0, 1),
}
FILLED = {"en": 125_000, "fr": 20_000, "de": 20_000, "es": 16_000, "machine": 36_000}
LINES_OF_A_PACKAGE = 7000
# How prose turns up inside a program's output.
WRAPPERS = (
    '"{code}": {number}, "{code}": "TEXT", "{code}": "{word}"',
    "{code}({code}={number}, {code}='TEXT', {code}=None)",
    '{number},{date},"TEXT",{word}\\n{number},{date}',
    "{number}  {date}  TEXT   {word}",
    '{date} {time} INFO {code}={number} {code}="TEXT"',
    "<p>TEXT</p>",
    "{code}: TEXT\\n{code}: {number}",
)
KINDS = {
    "NAME": "person",
    "LOC": "place",
    "LOCATION": "place",
    "ORG": "org",
    "CORPORATION": "org",
    "PRODUCT": "org",
}
# A peer is known by the title; any other title is left readable.
TITLES = {key(title) for title in VOCABULARY["roles"]["title"].split()} - {"lord", "lady"}
CREDITS = re.compile(
    r"(?i:author|copyright|thanks|contribut|credit|\bby\b|et al|\(c\))"
    r"|@|\b(19|20)\d\d\b|\b[A-Z]\.[ ,A-Z]|^\.\. \["
)


@dataclass(frozen=True)
class Sentence:
    text: str
    # Start, end and a value of `KINDS`, in order.
    spans: list[tuple[int, int, str]]


def build(sources: Sources, lexicon: dict[str, Entry], folder: Path) -> Iterator[str]:
    """Lines for the trainer."""
    corpora = {name: read(folder / f"{name}.jsonl") for name in CORPORA}
    things: dict[str, list[str]] = {"person": [], "place": [], "org": []}
    for sentence in corpora["en-wikigold"] + corpora["en-wnut"]:
        for start, end, kind in sentence.spans:
            things[kind].append(sentence.text[start:end])
    fillers = {}
    texts: list[str] = []
    for language in ("en", "fr", "de", "es"):
        messages = [
            text for text in sources.translations(language) if is_about_no_one(text, lexicon)
        ]
        prose = [text for text in messages if re.fullmatch(r"[\w ,'’]{20,}[.?]", text)]
        for name in CORPORA.keys() - {"fr-europeana"}:
            if name.startswith(language):
                prose += [s.text for s in corpora[name] if not s.spans and len(s.text) < 140]
        fillers[language] = Fillers(language, sources, lexicon, sorted(prose), things)
        texts += messages
    for name, (plain, swapped) in CORPORA.items():
        for sentence in corpora[name]:
            texts += [marked(sentence)] * plain
            if sentence.spans:
                texts += (swap(sentence, fillers[name[:2]]) for _ in range(swapped))
    for name, count in FILLED.items():
        texts += filled(name, count, fillers.get(name, fillers["en"]))
    texts += technical(sources, lexicon)
    return map(to_line, texts)


def read(path: Path) -> list[Sentence]:
    sentences = []
    for row in map(json.loads, path.read_bytes().splitlines()):
        spans = []
        for span in sorted(row["spans"], key=lambda span: span["start"]):
            start, end, kind = span["start"], span["end"], KINDS.get(span["kind"])
            while kind == "person" and (word := re.match(r"(\w+)\.? +", row["text"][start:end])):
                is_french = path.name.startswith("fr") and word[1] in ("M", "MM", "Me")
                if key(word[1]) not in TITLES and not (is_french and start == span["start"]):
                    break
                start += word.end()
            if kind:
                spans.append((start, end, kind))
        sentences.append(Sentence(row["text"], spans))
    return sentences


def marked(sentence: Sentence) -> str:
    text = sentence.text
    for start, end, kind in reversed(sentence.spans):
        if kind == "person":
            text = text[:start] + mark(text[start:end]) + text[end:]
    return text


def swap(sentence: Sentence, fillers: Fillers) -> str:
    """The sentence with other people, places and bodies in it, so that contexts are learned."""
    text = sentence.text
    for start, end, kind in reversed(sentence.spans):
        old = text[start:end]
        if kind != "person":
            new = fillers.fill(f"{{{kind}}}") if fillers.random.random() < 0.6 else old
        elif "." in old or old.startswith("@"):
            new = mark(re.sub(r"\w{3,}$", lambda _: fillers.family(), old))
        else:
            new = fillers.fill("{full}" if " " in old else "[{given}|{family}]")
        text = text[:start] + (new.lower() if old.islower() else new) + text[end:]
    return text


def filled(name: str, count: int, fillers: Fillers) -> Iterator[str]:
    lines = (TEMPLATES / f"{name}.txt").read_text("utf-8").splitlines()
    templates = [line for line in lines if not line.startswith("# ")]
    random = fillers.random
    for _ in range(count):
        parts = random.choices(templates, k=random.choice([1, 1, 1, 2]))
        text = fillers.one("\n| |\n\n" if name != "machine" else "\n").join(
            map(fillers.fill, parts)
        )
        draw = random.random()
        text = text.lower() if draw < 0.04 else text.upper() if draw < 0.05 else text
        if name != "machine" and random.random() < 0.15:
            text = fillers.fill(random.choice(WRAPPERS)).replace("TEXT", text)
        yield text


def technical(sources: Sources, lexicon: dict[str, Entry]) -> Iterator[str]:
    """Lines of code and manuals that hold a word which could be a name, with their neighbours."""
    packages: dict[str, dict[str, str]] = {}
    for package, text in sources.technical():
        lines = [line[:200] for line in re.split(r"\n|</?p>", text)]
        blocks = packages.setdefault(package, {})
        for number, line in enumerate(lines):
            blocks.setdefault(line.strip(), "\n".join(lines[max(0, number - 1) : number + 2]))
    for blocks in packages.values():
        uses: Counter[str] = Counter()
        taken = 0
        for line in Random(1).sample(sorted(blocks), len(blocks)):
            doubtful = [
                word
                for word in re.findall(r"\b[A-Za-z][a-z]+\b|\b[A-Z]{3,}\b", line)
                if uses[word] < 12 and is_doubtful(word, lexicon)
            ]
            if doubtful and is_about_no_one(blocks[line], lexicon):
                uses.update(doubtful)
                yield blocks[line] if taken % 3 else line
                taken += 1
                if taken == LINES_OF_A_PACKAGE:
                    break


def is_doubtful(word: str, lexicon: dict[str, Entry]) -> bool:
    entry = lexicon.get(word.lower(), Entry())
    name = max(entry.given, entry.surname)
    return name + 2 >= entry.word or entry.word <= 3 if word.istitle() else name > entry.word + 2


def is_about_no_one(line: str, lexicon: dict[str, Entry]) -> bool:
    """Errs towards no: manuals cite their authors, and their examples have people in them."""
    entries = [(word, lexicon.get(key(word), Entry())) for word in re.findall(r"[^\W\d_]+", line)]
    return not CREDITS.search(line) and not any(
        max(entry.given, entry.surname - 3) > max(entry.word, entry.place, entry.term) + 4
        and len(word) > 2
        and (word.istitle() or not entry.term)
        for word, entry in entries
    )


def to_line(text: str) -> str:
    plain, names = b"", []
    for index, part in enumerate(re.split(f"[{OPEN}{CLOSE}]", text)):
        start = len(plain)
        plain += part.encode()
        if index % 2:
            names.append((start, len(plain)))
    return json.dumps([plain.decode(), names])
