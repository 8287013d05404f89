"""Likely faults in a model and in its runs, each with its place and what to do about it."""

from .dataset_checker import DatasetChecker
from .live_checker import LiveChecker, LiveFindings
from .run_checker import check_model, find_faults

__all__ = ["DatasetChecker", "LiveChecker", "LiveFindings", "check_model", "find_faults"]
