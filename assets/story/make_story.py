"""Write story.litertlm beside this script: a tiny decoder that knows one story by heart.

Its layers keep their random weights. Only the last matrix is fitted, to the story's next words.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import litert_lm_builder as litert_lm
import numpy as np
from litert_lm_builder.runtime.proto.llm_metadata_pb2 import LlmMetadata

from opscope.assets.story.decoder import Design, build_decoder
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.writer import serialize_model
from opscope.inspector.analyses.generation.conventions import Call, DecoderSignatures

STORY = (
    "the cat sat on the mat . the dog lay by the door . "
    "a bird sang in the tree , and they both looked up ."
)
SPECIAL = ["<unk>", "<s>", "</s>"]
WORDS = [*SPECIAL, *dict.fromkeys(f"▁{word}" for word in STORY.split())]
START, END = 1, 2


def tokenizer_json():
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [
                {"id": id, "content": word, "special": True, **flags}
                for id, word in enumerate(SPECIAL)
            ],
            "normalizer": {"type": "Lowercase"},
            "pre_tokenizer": spaces,
            "decoder": spaces,
            "model": {
                "type": "WordLevel",
                "unk_token": "<unk>",
                "vocab": {w: id for id, w in enumerate(WORDS)},
            },
        }
    )


def last_activations(design, tokens):
    """What the last matrix is given after each token."""
    model, rows = build_decoder(design), []
    decoder, head = DecoderSignatures(model, Runtime()), model.entry("decode").ops[-1]
    interpreter = Runtime().interpreter(model, lambda c: c.op is head and rows.append(c.inputs[0]))
    caches = decoder.empty_caches()
    for position, token in enumerate(tokens):
        call = Call(position, decoder.decode, position, (token,))
        outputs = interpreter.run(decoder.inputs(call, caches), decoder.decode.subgraph)
        caches = {alias: decoder.named_outputs(call, outputs)[alias] for alias in caches}
    return np.vstack(rows)[:, 0]


def fitted_head(activations, next_tokens):
    """Softmax regression, held back so that each word keeps some rivals."""
    wanted, head = np.eye(len(WORDS))[next_tokens], np.zeros((len(WORDS), activations.shape[1]))
    for _ in range(5000):
        odds = np.exp(activations @ head.T)
        errors = odds / odds.sum(1, keepdims=True) - wanted
        head -= 0.2 * (errors.T @ activations / len(wanted) + 0.004 * head)
    return head


def main():
    design = Design(vocabulary=len(WORDS))
    tokens = [START, *(WORDS.index(f"▁{word}") for word in STORY.split()), END]
    head = fitted_head(last_activations(design, tokens[:-1]), tokens[1:])
    design.weights["lm_head"] = (head / design.scale("lm_head")).astype(np.float32)
    settings = LlmMetadata(max_num_tokens=design.cache)
    settings.start_token.token_ids.ids.append(START)
    settings.stop_tokens.add().token_ids.ids.append(END)
    with (
        TemporaryDirectory() as scratch,
        Path(__file__).with_name("story.litertlm").open("wb") as file,
    ):
        parts = [Path(scratch, name) for name in ("settings.pb", "tokenizer.json", "story.tflite")]
        parts[0].write_bytes(settings.SerializeToString())
        parts[1].write_text(tokenizer_json())
        parts[2].write_bytes(serialize_model(build_decoder(design)))
        builder = litert_lm.LitertLmFileBuilder()
        builder.add_llm_metadata(str(parts[0]))
        builder.add_hf_tokenizer(str(parts[1]))
        builder.add_tflite_model(str(parts[2]), litert_lm.TfLiteModelType.PREFILL_DECODE)
        builder.build(file)


if __name__ == "__main__":
    main()
