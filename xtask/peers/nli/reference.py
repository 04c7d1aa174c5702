"""Writes the fixtures that tulip-nli's tests compare with: PyTorch's logits, and a tiny model.

python reference.py crates/tulip-nli/tests/fixtures
"""

# PyTorch is installed only to run this: pip install torch transformers
# mypy: disable-error-code="import-not-found"

import json
import string
import sys
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DebertaV2Config,
    DebertaV2ForSequenceClassification,
)

SMALL = "cross-encoder/nli-deberta-v3-xsmall"
REVISION = "a150876415327c80daeff35ca6f68f5ed8cf5c24"
LABELS = ("entailment", "neutral", "contradiction")

LOG = " ".join(f"Host web-{n} answered in {n * 37 % 900} ms." for n in range(70))
PAIRS = [
    ("The refund was denied.", "The customer was refunded."),
    ("The refund of $40 was sent on Monday.", "A refund was sent."),
    ("The disk is 91% full.", "The backup ran last night."),
    ("Zoë paid €1.249,50 in Zürich  —  東京 was next.", "Zoë paid in euros."),
    ('{"order": 4821, "status": "shipped"}', "Order 4821 has shipped."),
    ("a", "b"),
    # Long enough for the logarithmic position buckets, and then for the ends of the table.
    (LOG[:620], "Host web-3 answered in 111 ms."),
    (LOG, "Host web-3 did not answer."),
]


def logits(model: torch.nn.Module, ids: list[int], order: list[int]) -> list[float]:
    with torch.inference_mode():
        row = model(input_ids=torch.tensor([ids])).logits[0]
    return [round(float(row[at]), 5) for at in order]


def tiny(folder: Path) -> list[list[float]]:
    """A model of seeded noise, which checks the arithmetic with no download."""
    pieces = [
        "[PAD]",
        "[CLS]",
        "[SEP]",
        "[UNK]",
        "▁Host",
        "▁web-",
        "▁answered",
        "▁in",
        "▁ms.",
        "▁",
    ]
    pieces += string.ascii_letters + string.digits + "[]"
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 3, False))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.add_special_tokens(pieces[:4])
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", [("[CLS]", 1), ("[SEP]", 2)]
    )
    config = DebertaV2Config.from_dict(
        {
            "vocab_size": len(pieces),
            "hidden_size": 32,
            "pooler_hidden_size": 32,
            "intermediate_size": 64,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "position_buckets": 32,
            "max_position_embeddings": 128,
            "relative_attention": True,
            "share_att_key": True,
            "position_biased_input": False,
            "norm_rel_ebd": "layer_norm",
            "pos_att_type": ["p2c", "c2p"],
            "id2label": {0: "NEUTRAL", 1: "CONTRADICTION", 2: "ENTAILMENT"},
        }
    )
    torch.manual_seed(0)
    model = DebertaV2ForSequenceClassification(config).eval()
    for name, weights in model.named_parameters():
        torch.nn.init.normal_(weights, float(name.endswith("LayerNorm.weight")), 0.25)
    model.half().save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    return [
        logits(model.float(), tokenizer.encode(*pair).ids, [2, 0, 1]) for pair in PAIRS
    ]


def small() -> list[list[float]]:
    tokenizer = AutoTokenizer.from_pretrained(SMALL, revision=REVISION)
    model = AutoModelForSequenceClassification.from_pretrained(
        SMALL, revision=REVISION
    ).eval()
    order = [model.config.label2id[label] for label in LABELS]
    return [logits(model, tokenizer(*pair)["input_ids"], order) for pair in PAIRS]


def main() -> None:
    fixtures = Path(sys.argv[1])
    rows = zip(PAIRS, tiny(fixtures / "tiny"), small(), strict=True)
    with (fixtures / "pytorch.jsonl").open("w", encoding="utf-8") as out:
        for (premise, hypothesis), of_tiny, of_small in rows:
            pair = {"premise": premise, "hypothesis": hypothesis}
            print(
                json.dumps({"pair": pair, "tiny": of_tiny, "small": of_small}), file=out
            )


if __name__ == "__main__":
    main()
