"""PGP with the geodesic histogram beside the higra peer, on Chen.

python benchmarks/pgp_speed.py DATA_DIR [CLIP ...]
"""

import sys
from pathlib import Path

from peer import compare

import vidgraph as vg
from vidgraph.support.spreadsheets import markdown

clips = vg.read_dataset("chen", Path(sys.argv[1], "chen"), clips=sys.argv[2:] or None)
print(markdown(compare(clips, (None,), {"pgp, geodesic": ("pgp", {"geodesic": True}, None)})))
