"""Encodes, decodes or edits whole folders, on this machine or on a Dask cluster."""

from dctcodec.folders.jobs import Decode, Encode, Job, Transform
from dctcodec.folders.runner import convert
from dctcodec.folders.steps import Outcome

__all__ = ["Decode", "Encode", "Job", "Outcome", "Transform", "convert"]
