"""The script that makes an environment for `rltui check`. It is run under the recorder, as a user's is."""

import sys

from rltui.errors import RltuiError
from rltui.formats.environments import make_environment

if __name__ == "__main__":
    try:
        env = make_environment(sys.argv[1])
    except RltuiError as error:
        sys.exit(str(error))
    env.step(None)  # In place of this step, the recorder hands the environment over.
