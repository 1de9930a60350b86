import os
import sys

import pytest

from smallfolk.errors import ModelError
from smallfolk.models.child import Child


async def test_a_server_that_dies_at_the_start_is_quoted():
    child = Child("The server")
    with pytest.raises(ModelError, match="The server stopped while it was starting: error: no weights"):
        await child.start([sys.executable, "-c", "print('error: no weights')"], {})
    assert not child.scratch.exists()


def test_folders_that_nobody_uses_are_swept(home):
    living = Child("The first")
    (left := home / "scratch" / "left").mkdir()
    for folder in (left, living.scratch):
        os.utime(folder, (0, 0))
    Child("The second").stop()
    assert list((home / "scratch").iterdir()) == [living.scratch]
    living.stop()
