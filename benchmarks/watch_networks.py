"""How much a PyTorch script is slowed by being watched: `python benchmarks/watch_networks.py [SCRIPT...]`.

Each script must come to its end. It is timed by the processor time of its own process, after its imports.
Without arguments it takes the tests' scripts, whose tiny networks are the worst case.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from rltui.check.process import Script, ScriptProcess

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.check.torch_scripts import DQN, PPO, REINFORCE

REPEATS = 3
OWN = {
    "DQN": DQN.replace("range(1200)", "range(8000)"),
    "PPO": PPO.replace("range(6)", "range(40)"),
    "REINFORCE": REINFORCE.replace("range(40)", "range(150)"),
}
BEFORE = "import time, gymnasium, torch, torch._dynamo\n_began = time.process_time()\n"
AFTER = "\nprint(time.process_time() - _began)\n"


def alone(path: Path) -> float:
    done = subprocess.run([sys.executable, path], capture_output=True, check=True)
    return float(done.stdout.splitlines()[-1])


def watched(path: Path) -> float:
    with ScriptProcess(Script(path)) as process:
        return float(process.read(10**9, 600).output[-1][1])


def main() -> None:
    scripts = {name: Path(name).read_text() for name in sys.argv[1:]} or OWN
    print(f"{'script':<16}  alone  watched  speed  (seconds)")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.py")
        for name, text in scripts.items():
            path.write_text(BEFORE + text + AFTER)
            pairs = [(alone(path), watched(path)) for _ in range(REPEATS)]
            plain, slowed = map(min, zip(*pairs, strict=True))
            print(f"{Path(name).name:<16}{plain:7.2f}{slowed:9.2f}{plain / slowed:7.0%}")


if __name__ == "__main__":
    main()
