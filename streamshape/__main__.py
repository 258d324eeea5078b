"""`python -m streamshape`, the same as the `streamshape` command."""

import sys

from streamshape.cli.main import main

sys.exit(main())
