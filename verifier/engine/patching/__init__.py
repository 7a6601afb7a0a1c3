"""Applies unified diffs to trees, as `git apply` does: a hunk may move, but is never fuzzed.

It does not run git, whose result depends on its version, its configuration, `.gitattributes` and
the folder it starts in. A replay must get the same files from the same patch on any machine.
"""

from verifier.engine.patching.apply import Patched, apply_patch
from verifier.engine.patching.parse import looks_like_patch

__all__ = ["Patched", "apply_patch", "looks_like_patch"]
