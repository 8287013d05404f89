"""The tokens that a generation begins with and ends on, from the user and the model's bundle."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from opscope.engine.errors import InputError, ModelError
from opscope.engine.extras import MissingExtraError, require
from opscope.engine.format.bundle import SectionKind, bundle_of
from opscope.engine.model import Model
from opscope.engine.remedy import Message
from opscope.engine.words import plural
from opscope.inspector.inputs.tokenizer import (
    TEXT_EXTRA,
    Tokenizer,
    bundled_tokenizer,
    load_tokenizer,
)
from opscope.inspector.text.remedies import CHOOSE_TOKENIZER

TokenizerChoice: TypeAlias = Tokenizer | str | os.PathLike[str] | None
Token: TypeAlias = int | str

_UNKNOWN_NAMES = ("<unk>", "[UNK]", "<UNK>", "<|unk|>")  # as tokenizers spell their unknown token
_MOST_WORDS = 5


@dataclass(frozen=True)
class Prompt:
    tokens: tuple[int, ...]
    stops: tuple[tuple[int, ...], ...]  # each is a run of tokens that ends the text
    tokenizer: Tokenizer | None
    notes: tuple[str, ...] = ()


def read_prompt(
    model: Model, given: str | Sequence[int], choice: TokenizerChoice, stops: Sequence[Token] | None
) -> Prompt:
    """`stops` of None means the bundle's stop tokens, or else the tokenizer's end of text."""
    if choice is not None and not isinstance(choice, Tokenizer):
        choice = load_tokenizer(choice)
    notes: tuple[str, ...] = ()
    try:
        tokenizer, settings = choice or bundled_tokenizer(model), _settings(model)
    except MissingExtraError as error:
        if isinstance(given, str):
            raise
        tokenizer, settings = choice, None
        notes = (f"The bundle's tokenizer and stop tokens are not used. {error}",)
    if stops is not None:
        runs = [(stop,) if isinstance(stop, int) else _spelled(stop, tokenizer) for stop in stops]
    elif settings is not None:
        runs = [_stated(stop, tokenizer) for stop in settings.stop_tokens]
    else:
        runs = [(tokenizer.end_token,)] if tokenizer and tokenizer.end_token is not None else []
    tokens = _encode(model, given, tokenizer, settings) if isinstance(given, str) else given
    if isinstance(given, str) and tokenizer and (note := _unknown_text_note(given, tokenizer)):
        notes += (note,)
    return Prompt(tuple(map(int, tokens)), tuple(filter(None, runs)), tokenizer, notes)


def parse_ids(text: str, what: str) -> list[int]:
    """`what` names the place where they were typed."""
    words = [word for word in re.split(r"[\s,;]+", text.strip(" []()")) if word]
    if not all(word.isdecimal() and len(word) < 19 for word in words):
        raise InputError(f"{what} takes ids such as 1,17,42, not '{text}'.")
    return list(map(int, words))


def _encode(model: Model, text: str, tokenizer: Tokenizer | None, settings: Any) -> Sequence[int]:
    if tokenizer is None:
        message = f"{model.name} comes with no tokenizer, so it cannot read text."
        raise InputError(Message(message, CHOOSE_TOKENIZER))
    if settings is None:
        return tokenizer.encode(text, framed=True)
    start, body = _stated(settings.start_token, tokenizer), tokenizer.encode(text, framed=False)
    return body if tuple(body[: len(start)]) == start else [*start, *body]


def _unknown_text_note(text: str, tokenizer: Tokenizer) -> str | None:
    """A sentence, if some of the text becomes the unknown token without spelling it."""
    known = ((name, id) for name in _UNKNOWN_NAMES if (id := tokenizer.id_of(name)) is not None)
    if not (found := next(known, None)):
        return None
    name, unknown = found

    def unknowns_in(part: str) -> int:
        return max(tokenizer.encode(part, framed=False).count(unknown) - part.count(name), 0)

    if not (count := unknowns_in(text)):
        return None
    words = [repr(word) for word in dict.fromkeys(text.split()) if unknowns_in(word)]
    listed = ", ".join(words[:_MOST_WORDS] + ["…"] * (len(words) > _MOST_WORDS))
    return (
        f"The tokenizer does not know part of the prompt{f' ({listed})' if words else ''}, "
        f"so the model reads {plural(count, 'unknown token')}, {name}, in its place."
    )


def _settings(model: Model) -> Any:
    """The bundle's LlmMetadata, if it has any."""
    bundle = bundle_of(model)
    if bundle is None or (content := bundle.find(SectionKind.SETTINGS, "")) is None:
        return None
    require("litert_lm_builder", "LiteRT-LM's builder", TEXT_EXTRA)
    from google.protobuf.message import DecodeError
    from litert_lm_builder.runtime.proto.llm_metadata_pb2 import LlmMetadata

    try:
        return LlmMetadata.FromString(bytes(content))
    except DecodeError as error:
        raise ModelError(f"The settings in {bundle.name} are damaged.") from error


def _stated(token: Any, tokenizer: Tokenizer | None) -> tuple[int, ...]:
    """A bundle gives a token as ids or as text."""
    if token.token_str and tokenizer:
        return _spelled(token.token_str, tokenizer)
    return tuple(token.token_ids.ids)


def _spelled(text: str, tokenizer: Tokenizer | None) -> tuple[int, ...]:
    if tokenizer is None:
        raise InputError(Message(f"Stopping at '{text}' needs a tokenizer.", CHOOSE_TOKENIZER))
    id = tokenizer.id_of(text)
    return tuple(tokenizer.encode(text, framed=False)) if id is None else (id,)
