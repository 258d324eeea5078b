"""Teaching by pointing, in a browser."""

import streamshape.display.web  # noqa: F401  It names the extra, if that is missing.
