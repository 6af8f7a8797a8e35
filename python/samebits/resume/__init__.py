"""Stop a run at any moment, and go on to the same bits on any device. See docs/resume.md."""

from samebits.resume.batches import Batches
from samebits.resume.callback import ResumeCallback
from samebits.resume.checkpoint import Checkpoint
from samebits.resume.store import CheckpointError

__all__ = ["Batches", "Checkpoint", "CheckpointError", "ResumeCallback"]
