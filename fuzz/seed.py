"""Fills fuzz/corpus: seeds from the tests and fixtures, and a dictionary from each parser's source."""

import contextlib
import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

FUZZ = Path(__file__).resolve().parent
CRATES = FUZZ.parent / "crates"
LITERAL = re.compile(
    r"""//[^\n]*|'(?:\\.|[^\\])'|r#"(.*?)"#|"((?:\\.|[^"\\])*)\"""", re.DOTALL
)


def read(*patterns: str) -> list[str]:
    paths = [path for pattern in patterns for path in sorted(CRATES.glob(pattern))]
    if not paths:
        raise SystemExit(f"no file matches {patterns}")
    return [path.read_text() for path in paths]


def unescape(match: re.Match[str]) -> str:
    if match[1]:
        return chr(int(match[1], 16))
    return {"n": "\n", "r": "\r", "t": "\t"}.get(match[2], match[2] or "")


def literals(*patterns: str) -> list[str]:
    """The strings in Rust source."""
    found = (
        it for source in read(*patterns) for it in LITERAL.findall(source) if any(it)
    )
    return [
        raw or re.sub(r"\\(?:u\{(\w+)\}|\n\s*|(.))", unescape, it) for raw, it in found
    ]


def documents(*patterns: str) -> Iterator[str]:
    """The uses of `json!` in Rust source that are plain JSON."""
    for rest in "".join(read(*patterns)).split("json!(")[1:]:
        with contextlib.suppress(ValueError):
            yield json.dumps(
                json.JSONDecoder().raw_decode(re.sub(r",\s*([]}])", r"\1", rest))[0]
            )


def trail() -> Iterator[str]:
    lines = read("tulip/tests/samples/v1/audit.jsonl")[0].splitlines(keepends=True)
    unsigned = [
        re.sub(r'"key":"\w+"', '"key":null', lines[0]),
        lines[2].replace(":3,", ":2,", 1),
    ]
    yield from (
        "".join(it) for it in [lines[:2], lines[:3], lines[:4], lines[:6], unsigned]
    )
    yield from (json.dumps(json.loads(line)["data"]) for line in lines)


def answer() -> Iterable[str]:
    return literals("tulip-gsar/tests/it/*.rs")


def values() -> Iterator[str]:
    for row in map(
        json.loads, read("tulip-cli/tests/fixtures/claims.jsonl")[0].splitlines()
    ):
        yield f"{row['claim']}\0{row['evidence']}"
    for name in ["derived", "records", "spellings", "values"]:
        evidence = ""
        for text in literals(f"tulip-gsar/tests/it/{name}.rs"):
            if text.endswith("."):
                yield f"{text}\0{evidence}"
            elif len(text) > 40:
                evidence = text
                yield f"The CPU of web-01 is 41%.\0{text}\0Refund it.\0Denied."


def stream() -> Iterator[str]:
    providers = [("an", "anthropic"), ("oa", "compatible"), ("rs", "openai")]
    for choice, (provider, name) in enumerate(providers):
        tests = [
            f"tulip-models/tests/it/providers/{it}.rs" for it in [name, "mock/replies"]
        ]
        yield from (f"{chr(choice)}data: {it}\n\n" for it in documents(*tests))
        yield from (
            chr(choice) + it
            for it in read(f"tulip-models/tests/captures/{provider}-*.sse")
        )
        for body in read(f"tulip-models/tests/captures/{provider}-*.json"):
            yield from [chr(choice + 3) + body, f"{chr(choice)}data: {body}\n\n"]


def policy() -> Iterator[str]:
    args = '{"amount":50,"price":0.1,"count":3,"to":"Bob@example.com","note":null,"order_id":"o1",'
    args += '"items":[{"n":1},{"n":2}],"tags":{"a":1},"at":"2030-01-02T03:04:05Z"}'
    schema = '{"type":"object","properties":{"amount":{"type":"number"},"items":{"items":{}}}}'
    files = re.findall(r"```toml\n(.*?)```", read("../docs/policy.md")[0], re.DOTALL)
    for text in files + literals(
        "tulip-admission/tests/it/*.rs", "tulip-cli/tests/it/policy.rs"
    ):
        if re.search(r"args|\[\[|[=(]", text):
            yield f"{text}\0{args}\0{schema}"


def transcript() -> Iterator[str]:
    # The tests build their conversations in code, so one in each format is written out here.
    text = [{"type": "text", "text": "Error: no"}]
    function = {"name": "pay", "arguments": "{}"}
    openai: list[object] = [
        {"role": "system", "content": "Be brief."},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "c", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c", "content": text},
        {"role": "assistant", "content": "Done.", "function_call": function},
    ]
    call = {"type": "tool_use", "id": "c", "name": "pay", "input": {}}
    result = {
        "type": "tool_result",
        "tool_use_id": "c",
        "content": text,
        "is_error": True,
    }
    anthropic: list[object] = [
        {"role": "assistant", "content": [*text, call]},
        {"role": "user", "content": [result]},
    ]
    for messages in [openai, anthropic]:
        yield from [
            json.dumps(messages, indent=1),
            "\n".join(map(json.dumps, messages)),
        ]
        yield json.dumps({"id": "t", "system": text, "messages": messages})
    yield from (
        it
        for it in literals("tulip-cli/tests/it/policy.rs")
        if it.startswith(("{", "["))
    )


def dictionary(sources: list[str], more: list[str]) -> str:
    """A parser's short strings, the words of its lists, and the names of its fields."""
    words = {*EDGES, *more}
    for text in literals(*sources):
        words.update([text] if len(text) < 24 else [])
        words.update(text.split() if len(text) > 100 else [])
    for name in FIELD.findall("".join(read(*sources))):
        words.update([name, f'"{name}":'])
    entries = (word.encode().hex(" ").replace(" ", "\\x") for word in sorted(words))
    return "".join(f'"\\x{entry}"\n' for entry in entries if 0 < len(entry) < 240)


FIELD = re.compile(r"^ +(?:pub\S* )?(?:r#)?(\w+): ", re.MULTILINE)
EDGES = [*"\ufeff\u2028\u200b\u00a0éİß²٣。😀", "\r\n", "\\ud800", "-0", "1e308"]
EDGES += [str(2**bits - 1) for bits in [32, 63, 64, 96]]
JSON = ["null", "true", "[]", "{}", '""']
CEL = [".substring(", ".charAt(", ".indexOf(", ".format(", ".getHours("]
TARGETS = [
    (answer, ["tulip-gsar/src/answer/*.rs", "tulip-gsar/src/text/*.rs"], JSON),
    (policy, ["tulip-admission/src/policy/*/*.rs"], JSON + CEL),
    (stream, ["tulip-models/src/*/*.rs"], [*JSON, "data: ", "event: ", "\n\n"]),
    (trail, ["tulip-audit/src/format.rs"], JSON),
    (transcript, ["tulip-cli/src/transcript/*.rs"], JSON),
    (values, [f"tulip-gsar/src/{it}/*.rs" for it in ["exact", "index", "text"]], JSON),
]

# The targets are built on the same versions of their dependencies as the workspace is.
shutil.copy(FUZZ.parent / "Cargo.lock", FUZZ)
for seeds, sources, more in TARGETS:
    folder = FUZZ / "corpus" / seeds.__name__
    folder.mkdir(parents=True, exist_ok=True)
    for seed in map(str.encode, seeds()):
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    folder.with_suffix(".dict").write_text(dictionary(sources, more))
