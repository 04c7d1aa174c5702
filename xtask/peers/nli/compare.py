"""Runs the default model in PyTorch and in tulip-nli, on the same pairs, taking turns.

    cargo build --release -p tulip-nli --example logits
    python compare.py target/release/examples/logits CLAIMS.jsonl... [--rows 60]

Each file has rows of {"claim", "evidence", "label"}. A pair is a claim and the 800 characters of
its evidence that share most words with it. Both sides use one thread, and are timed by the CPU
time of their process, without loading. It needs Linux.
"""

# PyTorch is installed only to run this: pip install torch transformers
# mypy: disable-error-code="import-not-found"

import argparse
import json
import os
import random
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
REVISION = "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
TURN = 20

Pair = tuple[str, str]
Logits = list[list[float]]
Runner = tuple[Callable[[list[Pair]], Logits], Callable[[], float]]


def premise(claim: str, evidence: str) -> str:
    words = set(re.findall(r"\w+", claim.lower()))
    windows = [
        evidence[at : at + 800] for at in range(0, max(1, len(evidence) - 600), 200)
    ]
    return max(
        windows, key=lambda text: len(words & set(re.findall(r"\w+", text.lower())))
    )


def pytorch(dtype: torch.dtype, batch: int) -> Runner:
    tokenizer = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL, revision=REVISION)
    model = model.to(dtype).eval()

    def run(pairs: list[Pair]) -> Logits:
        rows: Logits = []
        for at in range(0, len(pairs), batch):
            inputs = tokenizer(
                pairs[at : at + batch], padding=True, return_tensors="pt"
            )
            with torch.inference_mode():
                rows += model(**inputs).logits.float().tolist()
        return rows

    return run, time.process_time


def tulip(program: str) -> tuple[Runner, Callable[[], str]]:
    child = subprocess.Popen(
        [program, "int8", f"{MODEL}@{REVISION}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"RAYON_NUM_THREADS": "1"},
    )

    def run(pairs: list[Pair]) -> Logits:
        assert child.stdin and child.stdout
        line = json.dumps([{"premise": p, "hypothesis": h} for p, h in pairs])
        print(line, file=child.stdin, flush=True)
        rows: Logits = json.loads(child.stdout.readline())
        return rows

    def cpu() -> float:
        fields = Path(f"/proc/{child.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak() -> str:
        status = Path(f"/proc/{child.pid}/status").read_text()
        return f"{int(status.split('VmHWM:')[1].split()[0]) // 1024} MiB"

    return (run, cpu), peak


def main() -> None:
    parser = argparse.ArgumentParser(description="Compares tulip-nli with PyTorch.")
    parser.add_argument("program")
    parser.add_argument("claims", nargs="+", type=Path)
    parser.add_argument("--rows", type=int, default=60, help="rows from each file")
    parser.add_argument(
        "--all", action="store_true", help="also time f32, and batches of 4"
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    sample: list[tuple[Pair, bool]] = []
    for path in arguments.claims:
        rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        for row in random.Random(0).sample(rows, min(arguments.rows, len(rows))):
            pair = (premise(row["claim"], row["evidence"]), row["claim"])
            sample.append((pair, row["label"] == "grounded"))
    # Pairs of like length waste least on padding.
    sample.sort(key=lambda row: len(row[0][0] + row[0][1]))

    ours, peak = tulip(arguments.program)
    runners = {"tulip-nli int8": ours, "PyTorch bf16": pytorch(torch.bfloat16, 1)}
    if arguments.all:
        runners["PyTorch bf16, batches"] = pytorch(torch.bfloat16, 4)
        runners["PyTorch f32"] = pytorch(torch.float32, 1)
    seconds: dict[str, float] = defaultdict(float)
    verdicts: dict[str, list[bool]] = defaultdict(list)
    for run, _ in runners.values():
        run([sample[0][0]])
    for at in range(0, len(sample), TURN):
        for name, (run, cpu) in runners.items():
            before = cpu()
            logits = run([pair for pair, _ in sample[at : at + TURN]])
            seconds[name] += cpu() - before
            verdicts[name] += [row[0] == max(row) for row in logits]

    print(
        f"{len(sample)} pairs, PyTorch {torch.__version__}; tulip-nli peaked at {peak()}"
    )
    for name, said in verdicts.items():
        marked = list(zip(said, (truth for _, truth in sample), strict=True))
        accuracy = mean(
            mean(s == t for s, t in marked if t == label) for label in (True, False)
        )
        agreed = mean(
            a == b for a, b in zip(said, verdicts["PyTorch bf16"], strict=True)
        )
        print(
            f"{name:22} {len(sample) / seconds[name]:5.1f} pairs per CPU-second, "
            f"balanced accuracy {accuracy:.1%}, {agreed:.1%} of verdicts as bf16's"
        )


if __name__ == "__main__":
    main()
