"""Arrow's buffers give an engine in the process what they give a server."""

import pyarrow as pa
import pytest

import linserve
from test_engine import ROWS, assert_same_answers, mixed_frame


@pytest.mark.filterwarnings("ignore::linserve.ModelWarning")
@pytest.mark.parametrize("chunks", [1, 3])
def test_arrow_gives_the_servers_very_bits(client, name, chunks):
    whole = pa.Table.from_pandas(mixed_frame(), preserve_index=False)
    with linserve.local() as engine:
        table = pa.Table.from_batches(whole.to_batches(ROWS // chunks))
        assert_same_answers(engine, client, name, table)
