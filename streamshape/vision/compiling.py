"""The notice that explains a slow first start."""

import logging

log = logging.getLogger(__name__)


def announce_compiling() -> bool:
    """Tell the user if the kernels are about to be compiled, and return whether they are."""
    from streamshape.vision.kernel_cache import kernels_are_cached

    if kernels_are_cached():
        return False
    log.info("compiling for this processor, which takes up to a minute; later starts are quick")
    return True
