"""Greedy decoding with a language model, in which each token is a sample for the debugger."""

from .attention import AttentionMap, attention_maps
from .conventions import Call
from .generation import Ending, Generation, TokenCandidate
from .loop import follow, generate
from .xnnpack import xnnpack_note

__all__ = [
    "AttentionMap",
    "Call",
    "Ending",
    "Generation",
    "TokenCandidate",
    "attention_maps",
    "follow",
    "generate",
    "xnnpack_note",
]
