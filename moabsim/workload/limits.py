"""The largest input that is read. docs/inputs.md states each of these."""

from moabsim.times import DAY

MAX_DEPENDENCIES = 5_000_000  # pairs of a job and one that it waits for
MAX_JOBS = 10_000_000
MAX_NODES = 1_000_000
MAX_EVENTS = 100_000
MAX_PROCS = 100_000_000  # of one job
MAX_NODE_PROCS = 100_000
MAX_SECONDS = 100 * 365 * DAY
MAX_MEGABYTES = 1 << 40
MAX_LINE = 16 << 20
MAX_FILE_BYTES = 64 << 30
MAX_PIPE_BYTES = 512 << 20
MAX_JSON = 512 << 20
MAX_PACKING_RATIO = 200  # gzip shrinks real logs and listings 4 to 50 times
MAX_XML_DEPTH = 50
