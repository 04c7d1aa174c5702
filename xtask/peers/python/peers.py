"""tulip-agents and ctrlrun, doing the work of `cargo xtask bench`. See ../tulip/src/worker.rs."""

# The peers are installed only in the benchmark's own environment.
# mypy: disable-error-code="import-not-found, import-untyped"

import contextlib
import itertools
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import ctrlrun
from tulip import control
from tulip.reasoning import causal, gsar

Work = Callable[[int], str]

POLICY = control.ControlPolicy(
    require_verification_score=0, require_human_over_usd=100, spend_limit_usd=10_000
)

CTRLRUN_POLICY = """
schema: ctrlrun.policy/v2
actions:
  refund:
    effect: "refund:{order}"
    rules:
      - { when: { customer_eq: c-666 }, decision: deny }
      - { when: { currency_neq: USD }, decision: deny }
      - { when: { amount_gt: 10000 }, decision: deny }
      - { when: { amount_gt: 100 }, decision: approve }
      - { when: { amount_gt: 0, amount_lte: 100 }, decision: allow }
"""


def answering(step: Callable[[], str]) -> Work:
    return lambda count: [step() for _ in range(count)][-1]


def admit_many(trail: control.AuditTrail, count: int, amount: int = 40) -> None:
    for _ in range(count):
        action = control.Action(name="refund", asset="c-1009", cost_usd=amount)
        control.admit_sync(action, int, policy=POLICY, trail=trail)


def admit(_: int) -> Work:
    def outcome(amount: int) -> str:
        with contextlib.suppress(control.AdmissionError):
            admit_many(control.AuditTrail(), 1, amount)
            return "ran"
        return "refused"

    answer = " ".join(map(outcome, (40, 500, 20_000)))

    def work(count: int) -> str:
        for first in range(0, count, 1000):
            admit_many(control.AuditTrail(), min(1000, count - first))
        return answer

    return work


def once(_: int) -> Work:
    Path("ctrlrun.yaml").write_text(CTRLRUN_POLICY, "utf-8")
    gate = ctrlrun.Control.from_file("ctrlrun.yaml")
    done: list[int] = []

    def effect(order: int, customer: str, amount: int, currency: str) -> int:
        done.append(order)
        return order

    refund = ctrlrun.protect("refund", effect="refund:{order}", control=gate)(effect)
    orders = itertools.count(1)

    def work(count: int) -> str:
        with ctrlrun.context(agent="app"):
            for order in itertools.islice(orders, count):
                refund(order=order, customer="c-1009", amount=40, currency="USD")
        return answer

    for _ in range(2):
        with ctrlrun.context(agent="app"), contextlib.suppress(ctrlrun.DuplicateEffect):
            refund(order=0, customer="c-1009", amount=40, currency="USD")
    answer = f"{len(done)} effect for 2 calls with one key"
    return work


def hold(stored: int) -> Work:
    def arguments(order: int) -> dict[str, object]:
        return {"order": order, "customer": "c-1009", "amount": 500, "currency": "USD"}

    # Filling it through `submit` would rewrite the file for each hold, and take hours.
    store = control.FileApprovals("approvals.json")
    record = control.ApprovalRecord
    store._save(
        {
            f"a-{n}": record(f"a-{n}", f"{n:064}", "app", "refund", arguments(n))
            for n in range(stored)
        }
    )
    orders = itertools.count(stored)

    def step() -> str:
        held = store.submit("app", "refund", arguments(next(orders)))
        approved = store.decide(held, "approved", by="ann").status
        return f"pending {approved} {store.consume(held).status}"

    return answering(step)


def verify(records: int) -> Work:
    trail, path = control.AuditTrail(), Path("audit.jsonl")
    admit_many(trail, records)
    path.write_text(trail.export_jsonl(), "utf-8")
    del trail
    return answering(
        lambda: "intact" if control.verify_jsonl(path.read_text("utf-8")) else "broken"
    )


def score(claims: int) -> Work:
    types = itertools.cycle(gsar.EvidenceType)
    buckets = {
        bucket: [
            gsar.Claim(text="a claim", type=next(types)) for _ in range(claims // 4)
        ]
        for bucket in ("grounded", "ungrounded", "contradicted", "complementary")
    }
    partition = gsar.Partition(**buckets)
    return answering(lambda: f"{gsar.gsar_score(partition):.9f}")


def chain(count: int) -> Work:
    def step() -> str:
        events = [
            {"label": f"event {n}", "causes": [f"event {n - 1}"] if n % 10 else []}
            for n in range(count)
        ]
        # The summary classifies the events itself, so the build need not.
        summary = causal.build_causal_chain(
            events, auto_classify=False
        ).get_chain_summary()
        between = len(summary["intermediates"]) // len(summary["root_causes"])
        return f"{between} between a root and its symptom, {summary['conflicts']} conflicts"

    return answering(step)


def start(_: int) -> Work:
    def step() -> str:
        subprocess.run(
            [sys.executable, "-c", "from tulip.control import admit"], check=True
        )
        return "started"

    return answering(step)


WORKS: dict[str, Callable[[int], Work]] = {
    "admit": admit,
    "once": once,
    "hold": hold,
    "verify": verify,
    "score": score,
    "causal": chain,
    "version": start,
}


def main() -> None:
    work = WORKS[sys.argv[1]](int(sys.argv[2]))
    for line in sys.stdin:
        used, began = time.process_time(), time.perf_counter()
        answer = work(int(line))
        print(
            time.perf_counter() - began, time.process_time() - used, answer, flush=True
        )


if __name__ == "__main__":
    main()
