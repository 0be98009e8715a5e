"""Running a command line in this process."""

import json
import shlex

from click.testing import CliRunner

from rltui.cli.main import main


def rltui(line):
    return CliRunner().invoke(main, shlex.split(line.removeprefix("rltui ")), catch_exceptions=False)


def as_json(line):
    done = rltui(f"{line} --json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout, parse_constant=lambda name: 1 / 0)
